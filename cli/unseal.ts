import { buffer } from "node:stream/consumers";
import { decode } from "../model/text";
import { isSealed, loadKeyring } from "../project/keyring";
import { UsageError } from "./output";

/** Opens the text on standard input. One that is not sealed passes through, so a script works on either state. */
export async function unseal(): Promise<number> {
  const text = process.stdin.isTTY ? "" : decode(await buffer(process.stdin));
  // Without -raw, Terraform prints an output in quotes.
  const bare = text.trim().replace(/^"(.*)"$/, "$1");
  if (bare === "")
    throw new UsageError("Give the text on standard input: terraform output -raw kubeconfig | okd-site unseal");
  process.stdout.write(isSealed(bare) ? loadKeyring().open(bare) : text);
  return 0;
}
