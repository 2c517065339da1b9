import { readdirSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { basename } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { stopPrograms } from '../scripts/support/programs.mjs';
import { Bench } from './harness/bench.mjs';
import { describeCluster } from './harness/postgres.mjs';

const SUITES = readdirSync(new URL('suites', import.meta.url)).map((file) => basename(file, '.mjs'));

function positive(text) {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Give a number above 0.');
}

const program = new Command('npm run bench --')
  .addArgument(new Argument('[suites...]', 'which suites to run; all by default').choices(SUITES))
  .option('--seconds <n>', 'measured time for each contender and workload', positive, 6)
  .option('--warmup <n>', 'unmeasured seconds before it', positive, 3)
  .option('--only <parts>', 'comma-separated parts of a suite, such as chain10', (text) => text.split(','))
  .option('--quick', 'a tenth of the bulk data: shows that a suite works, not that a target is met')
  .option('--no-embedded', 'leave out the embedded server')
  .option('--n8n', 'add n8n to the runs suite (installs Node 24 and 3 GB)')
  .option('--soak [runs]', 'in the footprint suite, watch memory over this many runs (200,000)', positive)
  .option('--cpu-prof <folder>', "write our server's CPU profiles there, one for each thread")
  .parse();

const machine = `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`${machine}, Node ${process.versions.node}, ${await describeCluster()}`);
console.log('"servers" is tale-mcp on that PostgreSQL and Redis; "embedded" is tale-mcp alone.');

for (const name of program.args.length > 0 ? program.args : SUITES) {
  const bench = new Bench(program.opts());
  const { default: suite } = await import(`./suites/${name}.mjs`);
  try {
    await suite(bench);
  } catch (error) {
    console.error(`The ${name} suite failed.`, error);
    process.exitCode = 1;
  }
  bench.report.print(name);
  await stopPrograms();
}
