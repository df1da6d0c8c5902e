import { createRequire } from "node:module";
import type * as Ssh2 from "ssh2";

/** ssh2 is loaded on first use. It takes a fifth of the provider's start, and most starts open no SSH connection. */
export function ssh2(): typeof Ssh2 {
  return createRequire(__filename)("ssh2") as typeof Ssh2;
}
