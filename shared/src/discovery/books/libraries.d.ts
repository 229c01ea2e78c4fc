/** What is used of two libraries that ship no types. Papa Parse's separate ones would bring in all of Node's. */

declare module 'punycode.js' {
  const punycode: { toUnicode(domain: string): string };
  export default punycode;
}

declare module 'papaparse' {
  interface Step {
    readonly data: string[];
    readonly errors: readonly unknown[];
    /** `cursor` is where the next row starts. */
    readonly meta: { readonly cursor: number };
  }
  const papa: {
    parse(
      text: string,
      options: { delimiter: string; newline: string; fastMode: boolean; step(row: Step): void },
    ): void;
  };
  export default papa;
}
