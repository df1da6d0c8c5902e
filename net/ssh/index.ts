export { HostKeyMismatch, LoginRefused, Unreachable } from "./errors";
export { hashFiles, putFiles, removeFiles } from "./files";
export { keyFingerprint, generateKeyPair, type KeyPair } from "./keys";
export { expectedHostKey, waitForSsh, withSsh, withSshRetries, type SshTarget, type WaitOptions } from "./login";
export type { CommandResult, SshSession } from "./session";
export type { FileToPut } from "./upload";
