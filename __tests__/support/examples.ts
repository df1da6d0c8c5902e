import { readFileSync } from "node:fs";
import * as path from "node:path";
import { transformSync } from "@swc/core";
import * as cdktf from "cdktf";
import * as constructs from "constructs";
import ts from "typescript";
import * as library from "../../index";
import { packageRoot } from "../../model/package";

/** Type-checks programs against this checkout in one run. The keys are paths in the checkout, which need not exist. */
export function findTypeErrors(sources: ReadonlyMap<string, string>): string[] {
  const options: ts.CompilerOptions = {
    strict: true,
    checkJs: true,
    module: ts.ModuleKind.Node20,
    target: ts.ScriptTarget.ES2023,
    types: ["node"],
    skipLibCheck: true,
    paths: { "cdktf-okd-site": [path.join(packageRoot, "index.ts")] },
  };
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => sources.get(file) ?? ts.sys.readFile(file);
  const program = ts.createProgram([...sources.keys()], options, host);
  return [...sources.keys()].flatMap((file) => {
    const source = program.getSourceFile(file)!;
    return [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)].map(
      ({ messageText }) => `${path.relative(packageRoot, file)}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`,
    );
  });
}

/** Runs an example against this checkout, with `app` as its App. The caller synthesizes, and may add to it first. */
export function buildExample(file: string, app: cdktf.App, env: Record<string, string> = {}): void {
  runExample(readFileSync(file, "utf8"), app, env);
}

/** Does the same for an example's text. */
export function runExample(source: string, app: cdktf.App, env: Record<string, string> = {}): void {
  const modules: Record<string, unknown> = {
    cdktf: { ...cdktf, App: new Proxy(cdktf.App, { construct: () => app }) },
    "cdktf-okd-site": library,
    constructs,
    "node:path": path,
  };
  const { code } = transformSync(source, {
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
