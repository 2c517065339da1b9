/** Stops a command with one sentence and no stack trace: the operator, not the code, has something to fix. */
export class StartError extends Error {}
