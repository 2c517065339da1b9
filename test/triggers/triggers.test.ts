import { afterAll, beforeAll } from '@jest/globals';
import { eventCases } from './event.cases.ts';
import { scheduleCases } from './schedule.cases.ts';
import { settingCases } from './setting.cases.ts';
import { webhookCases } from './webhook.cases.ts';
import { start, stop } from './world.ts';

beforeAll(start);
afterAll(stop);

settingCases();
webhookCases();
scheduleCases();
eventCases();
