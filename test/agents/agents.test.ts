import { afterAll, beforeAll, beforeEach } from '@jest/globals';
import { contractCases } from './contract.cases.ts';
import { conversationCases } from './conversation.cases.ts';
import { loopCases } from './loop.cases.ts';
import { serverCases } from './server.cases.ts';
import { taskCases } from './task.cases.ts';
import { world } from './world.ts';

beforeAll(() => world.start());
afterAll(() => world.close());
beforeEach(() => world.model.reset());

loopCases();
conversationCases();
taskCases();
serverCases();
contractCases();
