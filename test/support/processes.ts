export { freePort, MAIN, Program } from '../../scripts/support/programs.mjs';
