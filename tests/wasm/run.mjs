// Calls each `test_*` export of a module in an instance of its own: node run.mjs MODULE.wasm

import { readFileSync } from "node:fs";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
const tests = WebAssembly.Module.exports(module).filter(({ name }) => name.startsWith("test_"));

let failed = 0;
for (const { name } of tests) {
  const print = (start, length) =>
    console.log(new TextDecoder().decode(new Uint8Array(exports.memory.buffer, start >>> 0, length)));
  const { exports } = new WebAssembly.Instance(module, { host: { print } });
  try {
    exports[name]();
    console.log(`${name} ... ok`);
  } catch (error) {
    console.log(`${name} ... FAILED: ${error}`);
    failed += 1;
  }
}

console.log(`${tests.length - failed} passed, ${failed} failed`);
process.exitCode = failed > 0 || tests.length === 0 ? 1 : 0;
