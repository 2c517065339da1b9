// The OpenAPI document leaves these answers open, since the engine's own types define them.
export type { UnifiedDiff } from '../../../src/engine/diff/unified-diff';
export type { VersionChanges, VersionDiff } from '../../../src/engine/diff/version-diff';
export type { Automation } from '../../../src/engine/document/automation';
export type { RunsDiff, ValueComparison } from '../../../src/engine/record/compare-runs';
export type { Decision } from '../../../src/engine/record/decisions';
export type { Explanation } from '../../../src/engine/record/explain';
export type { RunRecord } from '../../../src/engine/record/record';
export type { ReplayPlan } from '../../../src/engine/record/replay-plan';
export type { RunNode } from '../../../src/engine/record/run-node';
export type { StepStatus } from '../../../src/engine/record/steps';
export type { Summary } from '../../../src/engine/record/value-views';
export type { TestReport } from '../../../src/engine/testing/run-tests';
