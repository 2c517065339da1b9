import { afterAll, beforeAll } from '@jest/globals';
import { notificationCases } from './notification.cases.ts';
import { projectCases } from './project.cases.ts';
import { taskActionCases } from './task-action.cases.ts';
import { taskCases } from './task.cases.ts';
import { start, stop } from './world.ts';

beforeAll(start);
afterAll(stop);

projectCases();
taskCases();
taskActionCases();
notificationCases();
