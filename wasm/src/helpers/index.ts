/** A helper's slices, held in wasm memory and multiplied by the workers' kernel. */

import type { Kernel, KernelCommand, KernelResult } from '@sotto/shared/helpers/kernel';
import { Runtime, type WasmSource } from '../runtime.ts';

/** Starts an instance of the module that holds no secrets. By default it is read from where the build put it. */
export async function loadKernel(source?: WasmSource): Promise<Kernel> {
  const runtime = await Runtime.load(source);
  const { glue } = runtime;
  const slices = new Map<number, number>();

  function run(command: KernelCommand): KernelResult | undefined {
    const slice = slices.get(command.slice);
    if (command.type === 'open') {
      if (slice) throw new RangeError(`Slice ${command.slice} is open already`);
      const opened = glue._sotto_slice_open(command.width, command.seats);
      if (opened === 0) throw new Error(`The wasm module has no memory left for ${command.seats} seats`);
      slices.set(command.slice, opened);
    } else if (!slice) {
      throw new RangeError(`Slice ${command.slice} is not open`);
    } else if (command.type === 'close') {
      slices.delete(command.slice);
      glue._sotto_slice_close(slice);
    } else if (command.type === 'seat') {
      const { seat, words } = command;
      runtime.call([words], 0, (_, at) => glue._sotto_slice_seat(slice, seat, at, words.length));
    } else if (command.type === 'rows') {
      const { first, count, values } = command;
      runtime.call([values], 0, (_, at) => glue._sotto_slice_add(slice, first, count, at, values.length));
    } else {
      const { ticket, bytes } = command;
      return { ticket, sums: runtime.call([], bytes, (out) => glue._sotto_slice_take(slice, out, bytes)) };
    }
    return undefined;
  }
  return { run };
}
