import { programPath } from "../model/package";
import { withLab } from "./lab";
import { type Result, run, sideBySide, slowdown } from "./measure";
import { REFERENCE } from "./sites";

export function commands(): Promise<Result[]> {
  return withLab(REFERENCE, {}, async (lab) => {
    const { bare, validate, doctor } = await sideBySide(21, {
      bare: () => run([process.execPath, "-e", ""]),
      validate: () => run([process.execPath, programPath("cli"), "validate", REFERENCE]),
      // In a folder without an app, the command reads the site file alone, as in a project that `init` made.
      doctor: () => run([process.execPath, programPath("cli"), "doctor", REFERENCE], lab.env, lab.dir),
    });
    return [
      slowdown("`validate` / a bare Node", validate, bare, 3),
      slowdown("`doctor` on a healthy lab / a bare Node", doctor, bare, 10),
    ];
  });
}
