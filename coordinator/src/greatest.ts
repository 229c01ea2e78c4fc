/** The binary search by which the cost models size things. */

/** The greatest whole number up to `most` that fits, or 0. Fewer must fit whenever more do. */
export function greatest(most: number, fits: (count: number) => boolean): number {
  let low = 0;
  for (let high = Math.floor(most); low < high; ) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}
