import { readFileSync } from "node:fs";
import * as path from "node:path";
import { transformSync } from "@swc/core";
import * as cdktf from "cdktf";
import * as constructs from "constructs";
import * as library from "../../index";

/** Runs an example against this checkout, with `app` as its App. The caller synthesizes, and may add to it first. */
export function buildExample(file: string, app: cdktf.App, env: Record<string, string> = {}): void {
  const modules: Record<string, unknown> = {
    cdktf: { ...cdktf, App: new Proxy(cdktf.App, { construct: () => app }) },
    "cdktf-okd-site": library,
    constructs,
    "node:path": path,
  };
  const { code } = transformSync(readFileSync(file, "utf8"), {
    jsc: { target: "es2022", parser: { syntax: "typescript" } },
    module: { type: "commonjs" },
  });
  const stubs = [
    jest.spyOn(app, "synth").mockReturnValue(),
    jest.replaceProperty(process, "env", { ...process.env, ...env }),
  ] as const;
  try {
    new Function("require", "exports", code)((name: string) => modules[name], {});
  } finally {
    stubs[0].mockRestore();
    stubs[1].restore();
  }
}
