import { join } from "node:path";
import { programPath } from "../model/package";
import { type Result, run, sideBySide, slowdown } from "./measure";
import { REFERENCE, writeApp, writeSiteOf } from "./sites";

export async function synthesis(dir: string): Promise<Result[]> {
  const env = { ...process.env, CDKTF_OUTDIR: join(dir, "out") };
  const app =
    (file: string): (() => ReturnType<typeof run>) =>
    () =>
      run([process.execPath, programPath("app")], { ...env, OKD_SITE: file }, dir);
  const empty = writeApp(dir, "empty");

  const small = await sideBySide(15, {
    empty: () => run([process.execPath, empty], env, dir),
    reference: app(REFERENCE),
  });
  const growth = await sideBySide(3, { few: app(writeSiteOf(200, dir)), many: app(writeSiteOf(2000, dir)) });

  return [
    slowdown("Synthesis of the reference site / an empty cdktf app", small.reference, small.empty, 2.5),
    slowdown("Synthesis of 2,000 nodes / 200 nodes", growth.many, growth.few, 10),
  ];
}
