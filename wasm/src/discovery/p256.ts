/** Lends the module noble's P-256, for the Naor-Reingold suite: see shared/native/discovery/p256.h. */

import { p256 } from '@noble/curves/nist.js';
import { bytesToNumberLE } from '@noble/curves/utils.js';
import type { Glue } from '#glue';

const SCALAR_BYTES = 32;
const POINT_BYTES = 65;

function pointIn(bytes: Uint8Array): InstanceType<typeof p256.Point> | undefined {
  try {
    return p256.Point.fromBytes(bytes);
  } catch {
    return undefined;
  }
}

export function lendP256(glue: Glue): void {
  const view = (address: number, bytes: number): Uint8Array =>
    glue.HEAPU8.subarray(address >>> 0, (address >>> 0) + bytes);
  glue.multiplyP256 = (scalarAt, pointAt, productOut) => {
    const point = pointIn(view(pointAt, POINT_BYTES));
    if (!point) return 0;
    const product = point.multiply(bytesToNumberLE(view(scalarAt, SCALAR_BYTES)));
    view(productOut, POINT_BYTES).set(product.toBytes(false));
    return 1;
  };
}
