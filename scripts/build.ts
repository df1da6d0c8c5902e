/** Compiles each program into one file of dist/. Libraries stay outside, where `npm audit` and `npm update` reach them. */
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const { outputFiles } = buildSync({
  entryPoints: {
    index: "index.ts",
    app: "main.ts",
    cli: "cli/main.ts",
    provider: "provider/main.ts",
    "lab-proxmox-provider": "lab/proxmox/stand-in/main.ts",
    "lab-write-override": "lab/workspace/write-override.ts",
    "lab-clock": "lab/workspace/clock-preload.ts",
  },
  outdir: "dist",
  bundle: true,
  packages: "external",
  platform: "node",
  target: "node20",
  sourcemap: true,
  sourcesContent: false,
  write: false,
  logLevel: "warning",
});

// Every synthesis in a checkout builds first, so another deploy may be starting one of these files right now.
mkdirSync("dist", { recursive: true });
for (const { path, contents } of outputFiles) {
  if (existsSync(path) && readFileSync(path).equals(contents)) continue;
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, contents, { mode: path.endsWith(".js") ? 0o755 : 0o644 });
  renameSync(draft, path);
}
