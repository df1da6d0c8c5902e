/** `npm run store-states`, for each release: installs sites in the lab and keeps their states for stored-state.test.ts. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../model/package";
import { version } from "../../package.json";
import { Rig } from "../support/rig";
import { addEverything } from "./everything";

const folder = join(packageRoot, "__tests__", "fixtures", "states", version);

async function store(name: string, deploys: number, hasEverything = false): Promise<void> {
  const rig = await Rig.start(name);
  try {
    if (hasEverything) await addEverything(rig);
    for (let done = 0; done < deploys; done++) await rig.apply();
    const { kubeadmin_password, ignition } = rig.attributes("okdsite_installation");
    const secrets = [kubeadmin_password, ...Object.values(ignition), rig.attributes("okdsite_ssh_key")?.private_key];
    // The lab's keys open nothing, but no key belongs in a repository.
    const scrub = (_: string, value: unknown) => (value && secrets.includes(value) ? "scrubbed" : value);
    // Without its registry's host, the provider's address suits Terraform and OpenTofu alike.
    const text = JSON.stringify({ site: rig.site, hasEverything, state: rig.state() }, scrub).replace(
      /[\w.]+\/(?=bpg\/)/g,
      "",
    );
    // A plan reads the kubeconfig, so only its key goes.
    const kept = text.replace(/(client-key-data: )[\w+/=]+/g, `$1${btoa("scrubbed")}`);
    // The pattern finds a key in PEM form, and in each alignment under base64.
    if (/PRIVATE KEY|UFJJVkFURSBLRV|BSSVZBVEUgS0V|QUklWQVRFIEtFW/.test(kept))
      throw new Error(`The state of ${name} still holds a key.`);
    writeFileSync(join(folder, `${name}.json`), `${kept}\n`);
  } finally {
    await rig.stop();
  }
}

// A release's states are never made again, so an existing folder is an error.
mkdirSync(folder);
// Between them: every resource type, with bootstrap and without.
void store("production", 2, true).then(() => store("external-services", 1));
