import { afterAll, beforeAll } from '@jest/globals';
import { approvalCases } from './approval.cases.ts';
import { connectionCases } from './connection.cases.ts';
import { driftCases } from './drift.cases.ts';
import { programCases } from './program.cases.ts';
import { registryCases } from './registry.cases.ts';
import { schemaCases } from './schema.cases.ts';
import { start, stop } from './world.ts';

beforeAll(start);
afterAll(stop);

registryCases();
schemaCases();
driftCases();
approvalCases();
connectionCases();
programCases();
