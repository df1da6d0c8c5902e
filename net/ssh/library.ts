import { createRequire } from "node:module";
import type * as Ssh2 from "ssh2";

/** Loaded on first use: most starts of the provider open no SSH connection, and ssh2 is a fifth of a start. */
export function ssh2(): typeof Ssh2 {
  return createRequire(__filename)("ssh2") as typeof Ssh2;
}
