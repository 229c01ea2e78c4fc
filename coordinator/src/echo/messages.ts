/** What passes between the coordinator and the echo contact's process. */

/** The process's one argument, as JSON. */
export interface EchoSettings {
  readonly serverUrl: string;
  /** In base64. */
  readonly serverKey: string;
  readonly dir: string;
}

export interface EchoRequest {
  readonly id: number;
  readonly invite: string;
}

export type EchoResponse = { readonly id: number } & (
  | { readonly reply: string }
  | { readonly refusal: string }
);
