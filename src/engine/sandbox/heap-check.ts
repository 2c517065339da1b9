import type { JSValueHandle, QuickJS } from 'quickjs-wasi';
import { HeapReader, NOT_PLAIN } from './heap-reader.js';
import { HeapWriter } from './heap-writer.js';

/** Meets every field that is read or written: each kind of number and text, index keys, a deleted key and a grown shape. */
const PLAIN = `(() => {
  const long = 'abcdefghi'.repeat(1000);
  const keyed = { 7: 'index', gone: 1, absent: undefined, 'ключ': [] };
  for (let key = 0; key < 20; key++) keyed['k' + key] = key;
  delete keyed.gone;
  const texts = ['', 'é', '€', long + 'x' + long, long.slice(3, -2), ('€' + long).slice(5)];
  return [1, -2, 0.1, -1e300, true, false, null, texts, keyed, Object.create(null)];
})()`;

const OTHERS = `[NaN, 1n, 2n ** 80n, Symbol(), () => 1, new Date(0), new Proxy({}, {}), new (class {})(), [1, , 3],
  Object.assign([], { a: 1 }), { get a() {} }, Object.defineProperty({}, 'a', { value: 1 }), { [Symbol()]: 1 }]`;

/** Grows and shrinks what the writer built, uses its texts as keys, and leaves it to the collector of cycles. */
const CHANGE = `(list) => {
  const [texts, keyed] = list.slice(-3);
  for (const text of texts) keyed[text] = list.push(text + '!');
  delete keyed.k3;
  const written = JSON.stringify(list);
  keyed.cycle = list;
  return written;
}`;

/** A build of the engine with another layout would give wrong values without a word. */
export function checkHeapLayout(vm: QuickJS): void {
  if (!readsRight(vm) || !writesRight(vm))
    throw new Error('The installed quickjs-wasi is not the build that tale-mcp pins. Install tale-mcp again.');
}

function readsRight(vm: QuickJS): boolean {
  const reader = new HeapReader(vm);
  return vm.withScope(() => {
    const [plain, others] = [vm.evalCode(PLAIN), vm.evalCode(OTHERS)];
    const positions = Array.from({ length: others.getProp('length').toNumber() }, (_, at) => String(at));
    return (
      JSON.stringify(reader.read(plain.ptr)) === apply(vm, 'JSON.stringify', plain) &&
      positions.every((at) => reader.read(others.getProp(at).ptr) === NOT_PLAIN)
    );
  });
}

function writesRight(vm: QuickJS): boolean {
  const writer = new HeapWriter(vm);
  const isRight = vm.withScope(() => {
    const text = apply(vm, 'JSON.stringify', vm.evalCode(PLAIN));
    return apply(vm, CHANGE, writer.write(JSON.parse(text))) === apply(vm, CHANGE, vm.evalCode(text));
  });
  vm.runGC();
  return isRight;
}

function apply(vm: QuickJS, source: string, value: JSValueHandle): string {
  return vm.callFunction(vm.evalCode(source), vm.undefined, value).toString();
}
