/** Runs a project's app as `cdktf synth` does, and reads what it wrote. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { SiteError } from "../model/errors";
import { withoutPassphrases } from "../model/passphrase";
import { type ResolvedSite, SITE_JSON, parseSiteJson } from "../model/site/resolved";
import { engineBinary } from "./engine";
import { type Project, readJson } from "./stacks";

const annotation = z.object({ constructPath: z.string(), level: z.string(), message: z.string() });
const manifestSchema = z.object({
  stacks: z.record(z.string(), z.object({ workingDirectory: z.string(), annotations: z.array(annotation) })),
});

export interface Stack {
  readonly name: string;
  readonly dir: string;
  readonly sites: readonly ResolvedSite[];
  readonly warnings: readonly string[];
  /** A stack with an error must not be deployed. */
  readonly errors: readonly string[];
}

export interface SynthesisOptions {
  /** The app writes its stacks into this folder. @default - the project's output folder */
  readonly outDir?: string;
  readonly signal?: AbortSignal;
}

/** Runs the app, and returns the stacks that it built. Unlike cdktf, this leaves the folders of other stacks alone. */
export async function synthesize(project: Project, options: SynthesisOptions = {}): Promise<Stack[]> {
  const { outDir = project.outDir, signal } = options;
  const manifestFile = (folder: string): string => join(folder, "manifest.json");
  const writtenAt = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  // An app that names its own `outdir` ignores the folder that it is given.
  const before = new Map([outDir, project.outDir].map((folder) => [folder, writtenAt(manifestFile(folder))]));
  mkdirSync(outDir, { recursive: true });
  await runApp(project, outDir, signal);

  const [folder, lastRun = 0] = [...before].find(([each, time]) => writtenAt(manifestFile(each)) !== time) ?? [];
  const manifest = folder && manifestSchema.safeParse(readJson(manifestFile(folder))).data;
  if (!manifest) {
    throw new SiteError(
      `The app in cdktf.json wrote no ${manifestFile(project.outDir)}.`,
      "End the app with `app.synth()`, and give its `App` no `outdir`.",
    );
  }
  return Object.entries(manifest.stacks).map(([name, { workingDirectory, annotations }]) => {
    const dir = join(folder, workingDirectory);
    const messages = (level: string): string[] =>
      annotations.filter((each) => each.level === level).map(({ message }) => message);
    // A stack that has lost its site still has the site.json of an earlier run.
    const sites = writtenAt(join(dir, SITE_JSON)) > lastRun ? readSites(dir) : [];
    return { name, dir, sites, warnings: messages("@cdktf/warn"), errors: messages("@cdktf/error") };
  });
}

/** Returns no sites for a stack without an `OkdSite`. */
export function readSites(stackDir: string): ResolvedSite[] {
  const file = join(stackDir, SITE_JSON);
  return existsSync(file) ? parseSiteJson(readJson(file), file) : [];
}

async function runApp(project: Project, outDir: string, signal?: AbortSignal): Promise<void> {
  const { app, context, terraformModules = [] } = project.settings();
  if (!app)
    throw new SiteError(
      "cdktf.json has no `app`.",
      'Set it to the command that runs your app, such as "node main.js".',
    );
  const cdktfRelativeModules = terraformModules.filter((module) =>
    /^\.\.?\//.test(typeof module === "string" ? module : module.source),
  );
  const env = {
    // Terraform's variables may be secrets, and belong to the plan.
    ...Object.fromEntries(
      Object.entries(withoutPassphrases(process.env)).filter(([name]) => !name.startsWith("TF_VAR_")),
    ),
    OKD_SITE: project.siteFile,
    TERRAFORM_BINARY_NAME: engineBinary(),
    CDKTF_OUTDIR: outDir,
    CDKTF_CONTEXT_JSON: JSON.stringify({ ...context, cdktfRelativeModules }),
    CDKTF_CONTINUE_SYNTH_ON_ERROR_ANNOTATIONS: "true",
    SYNTH_HCL_OUTPUT: "false",
  };
  const child = spawn(app, { shell: true, cwd: project.dir, env, signal, stdio: ["ignore", "pipe", "pipe"] });
  const output: Buffer[] = [];
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk: Buffer) => output.push(chunk));
  const [status] = (await once(child, "close")) as [number | null];
  if (status === 0) return;
  const text = Buffer.concat(output).toString().trim();
  if (text.includes("Cannot find module 'cdktf-okd-site")) {
    throw new SiteError(
      `The app in cdktf.json needs cdktf-okd-site, which is not installed in ${project.dir}.`,
      "Run `npm install` there. In a new project, install cdktf-okd-site, cdktf and constructs.",
    );
  }
  throw new SiteError(`The app in cdktf.json failed: ${app}`, text || "It printed nothing. Run it by hand.");
}
