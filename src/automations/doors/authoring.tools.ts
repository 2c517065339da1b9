import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { simulatedFailureSchema } from '../../engine/document/automation.js';
import { BUDGETS } from '../../auth/budgets/budget.js';
import { LIMITS } from '../../common/limits.js';
import { TEST_DETAILS } from '../../engine/testing/run-detail.js';
import { anyJson } from '../../engine/values/any-json.js';
import { jsonBytes } from '../../engine/values/fit.js';
import { anyObject, text } from '../../infra/fields.js';
import { ToolRegistry } from '../../mcp/tools/tool-registry.js';
import { Checker } from '../authoring/checker.js';
import { MOCK_ANSWER, TrialsService } from '../authoring/trials.service.js';
import { automationName, documentArgument, versionOr } from '../fields.js';
import { inputArgument } from '../run-input.js';
import { validationSchema } from '../schemas.js';

const VALIDATION_DETAILS = ['analysis', 'types'] as const;
const VALIDATION_CHARS = 200_000;

const mocks = anyObject.superRefine((byNode, context) => {
  const refuse = (path: string[], limit: number): void =>
    context.addIssue({ code: 'custom', path, message: `Must be at most ${limit} bytes as JSON` });
  for (const [id, mock] of Object.entries(byNode ?? {}))
    if (jsonBytes(mock) > LIMITS.mockBytes) refuse([id], LIMITS.mockBytes);
  if (jsonBytes(byNode) > LIMITS.allMocksBytes) refuse([], LIMITS.allMocksBytes);
});

/** The tools that try a document out. */
@Injectable()
export class AuthoringTools {
  constructor(tools: ToolRegistry, checker: Checker, trials: TrialsService) {
    tools.addRead({
      name: 'validate_automation',
      description:
        'Check a document without running it: syntax, references, types, branches that never run, and which calls would wait or be blocked (live). Only errors block a save. deploy_automation does this too.',
      role: 'member',
      scope: 'tale:mcp',
      maxResultChars: VALIDATION_CHARS,
      input: z.strictObject({
        automation: documentArgument,
        detail: z
          .array(z.enum(VALIDATION_DETAILS))
          .optional()
          .describe('What to give besides the issues. Default: both; [] for none.'),
      }),
      output: validationSchema,
      run: (actor, { automation, detail = VALIDATION_DETAILS }) =>
        checker.report(actor, automation, { detail }, VALIDATION_CHARS),
    });

    tools.add({
      name: 'run_automation',
      description:
        'Run a document once with every outside call mocked. Code really runs; nothing leaves the server and nothing is stored. The answer has the output, each node (trace) and the writes that it would make (effects).',
      kind: 'mock',
      role: 'member',
      scope: 'tale:mcp',
      budget: BUDGETS.execute,
      maxResultChars: MOCK_ANSWER.maxBytes,
      input: z.strictObject({
        automation: documentArgument,
        input: inputArgument,
        mode: z.literal('mock', 'Only "mock"; a live run takes deploy_automation and run_deployed').optional(),
        mocks: mocks.optional().describe('Outputs that stand in for nodes, by id. For a forEach node, a list.'),
        sequences: z
          .record(z.string(), z.array(anyJson))
          .optional()
          .describe("Outputs for a node's successive calls, by id."),
        vars: anyObject.optional().describe("Stand in for the organization's variables."),
        failures: z
          .record(z.string(), z.union([text(2000), simulatedFailureSchema.options[1]]))
          .optional()
          .describe('Messages or errors with which nodes fail, by id, or for one call as in pages[:2].put[7].'),
        upTo: text(200).optional().describe('Run this node and what it needs, and no more.'),
        only: text(200).optional().describe('Run this node alone, on mocks for each node that it reads.'),
        item: z.int().min(0).optional().describe('With only: one item of its forEach, from 0.'),
        now: z
          .union([text(100), z.number()])
          .optional()
          .describe('The fixed clock: ISO 8601 text or epoch ms.'),
      }),
      run: (actor, { automation, ...options }) => trials.run(actor, automation, options),
      isError: ({ status }) => status !== 'success',
    });

    tools.add({
      name: 'test_automation',
      description:
        'Run the `tests` of a draft (automation) or of a saved version (name), with mocks. A failed test says what differed and where. deploy_automation does this too.',
      kind: 'mock',
      role: 'member',
      scope: 'tale:mcp',
      budget: BUDGETS.execute,
      input: z
        .strictObject({
          automation: documentArgument.optional(),
          name: automationName.optional(),
          version: versionOr('deployed').optional().describe('With name. Default: the latest.'),
          tests: z
            .array(text(1000))
            .min(1)
            .max(LIMITS.tests)
            .optional()
            .describe('Names of the tests to run. Default: all.'),
          detail: z.array(z.enum(TEST_DETAILS)).optional().describe("What to add of each test's run."),
        })
        .refine(({ automation, name }) => (automation === undefined) !== (name === undefined), {
          path: ['automation'],
          error: 'Give either automation or name',
        })
        .refine(({ name, version }) => name !== undefined || version === undefined, {
          path: ['version'],
          error: 'Goes with name',
        }),
      run: (actor, { automation, name, version, ...choice }) =>
        name === undefined
          ? trials.testDraft(actor, automation, choice)
          : trials.testSaved(actor, name, version ?? 'latest', choice),
      isError: ({ status }) => status === 'invalid',
    });
  }
}
