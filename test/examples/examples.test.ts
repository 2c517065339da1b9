import { afterAll, afterEach, beforeAll, expect } from '@jest/globals';
import { crashCases } from './crash.cases.ts';
import { manualCases } from './manual.cases.ts';
import { mistakeCases } from './mistake.cases.ts';
import { ordinaryCases } from './ordinary.cases.ts';
import { triggerCases } from './trigger.cases.ts';
import { services, start, stop } from './world.ts';

beforeAll(start);
afterAll(stop);
afterEach(() => expect(services.complaints.splice(0)).toEqual([]));

ordinaryCases();
mistakeCases();
crashCases();
triggerCases();
manualCases();
