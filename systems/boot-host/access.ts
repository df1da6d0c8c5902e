/** This module controls who may log in to the boot host, and keeps its host key from changing. */
import { BOOT_HOST_USER } from "./layout";
import { type SetUpStep, file } from "./steps";

/** sshd reads this file after authorized_keys, which holds the deploy's own key and must survive a failed write. */
const LOGIN_KEYS = `/home/${BOOT_HOST_USER}/.ssh/authorized_keys2`;
const CLOUD_INIT_SETTINGS = "/etc/cloud/cloud.cfg.d/99-okd-site.cfg";

/**
 * Renders the files' contents, by path. Proxmox derives cloud-init's instance id from the VM's name and from its host's
 * search domain, among other things. By default, cloud-init answers a new id with new host keys.
 */
export function renderAccessFiles(sshKeys: readonly string[] = []): Record<string, string> {
  return {
    [CLOUD_INIT_SETTINGS]: "ssh_deletekeys: false\n",
    [LOGIN_KEYS]: sshKeys.map((key) => `${key.trim()}\n`).join(""),
  };
}

/** These steps need no package mirror. They bypass cloud-init's settings, whose change would change the instance id. */
export function accessSteps(sshKeys?: readonly string[]): SetUpStep[] {
  return Object.entries(renderAccessFiles(sshKeys)).flatMap(([path, content]) =>
    file("store its SSH settings", path, "0644", content),
  );
}
