import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../model/package";
import { readSiteFile } from "../model/site/file";
import { toYaml } from "../model/yaml";

export const REFERENCE = join(packageRoot, "examples", "sites", "opnsense-3x2.yaml");

/** The reference site on a /16, grown to that many nodes, bootstrap and the control plane included. */
export function writeSiteOf(nodes: number, dir: string): string {
  const site = readSiteFile(REFERENCE);
  const workers = Array.from({ length: nodes - 4 }, (_, index): [string, string] => [
    `worker-${index}`,
    `192.168.${100 + Math.floor(index / 200)}.${(index % 200) + 1}`,
  ]);
  const network = { ...site.network, cidr: "192.168.0.0/16", clusterCidr: "10.0.0.0/11" };
  const file = join(dir, `site-${nodes}.yaml`);
  writeFileSync(file, toYaml({ ...site, network, workers: { nodes: Object.fromEntries(workers) } }));
  return file;
}

/** A cdktf app in plain JavaScript with one stack, for the other side of a ratio. */
export function writeApp(dir: string, name: string, body = ""): string {
  const file = join(dir, `${name}.js`);
  const core = JSON.stringify(require.resolve("cdktf"));
  const stack = `const cdktf = require(${core}), app = new cdktf.App(), stack = new cdktf.TerraformStack(app, "${name}");`;
  writeFileSync(file, `${stack}\n${body}\napp.synth();\n`);
  return file;
}
