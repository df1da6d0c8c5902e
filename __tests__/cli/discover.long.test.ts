import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { programPath } from "../../model/package";
import { okdSite } from "../support/rig";
import { sample, sampleFile } from "../support/sites";
import { linkPackages } from "../support/user-project";

test("a discovered site passes doctor and installs, once it has its names and its key", async () => {
  const dir = mkdtempSync(join(tmpdir(), "okd-discover-"));
  linkPackages(dir);
  const script = `
    site() { '${process.execPath}' '${programPath("cli")}' "$@"; }
    export OKD_SITE=found.yaml
    site init --discover
    sed -i.old -e 's/^name: .*/name: found/; s/^baseDomain: .*/baseDomain: my-own.net/; s|^sshKey: .*|sshKey: ${sample().sshKey}|' found.yaml
    site doctor
    site up --yes`;
  try {
    const ran = await okdSite(["lab", sampleFile("production"), "--", "sh", "-ec", script], process.env, dir);
    expect([ran.status, ran.text]).toEqual([0, expect.stringContaining("found.my-own.net is installed")]);
    expect(readFileSync(join(dir, "found.yaml"), "utf8")).toMatch(/vhid: 40[^]*proxmoxNode: pve3/);
  } finally {
    rmSync(dir, { recursive: true });
  }
});
