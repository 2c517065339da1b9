#!/usr/bin/env node
import { createProgram } from './cli/program.js';
import { Refusal } from './engine/refusal.js';
import { StartError } from './infra/start-error.js';

try {
  await createProgram().parseAsync();
} catch (error) {
  console.error(error instanceof StartError || error instanceof Refusal ? error.message : error);
  process.exit(1);
}
