import { Piscina } from 'piscina';
import { answerTask } from '../execution/tasks.js';
import { JobRunner, type JobSettings } from './job-runner.js';
import { createTemplate } from './machine.js';
import type { WorkerReply } from './sandbox.js';

const { memoryMiB } = Piscina.workerData as { memoryMiB: number };
const runner = new JobRunner(await createTemplate(memoryMiB));

export default async function handle(request: JobSettings): Promise<WorkerReply> {
  const startedAt = performance.now();
  const answer = await runner.runJob(request, (codeRunner) => answerTask(request.task, codeRunner));
  await runner.releaseMemory();
  return { answer, busyMs: performance.now() - startedAt };
}
