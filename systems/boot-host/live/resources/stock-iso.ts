import { readFile } from "node:fs/promises";
import { type Source, download } from "../../../../net/download";
import type { Egress } from "../../../../net/egress";
import { bootIso } from "../../iso";

export async function buildIso(stock: Source, script: string, egress: Egress, signal: AbortSignal): Promise<Buffer> {
  return bootIso(await readFile(await download(stock, egress, signal)), script);
}
