/** This module tells the review what the boot host's resources stand for, in the operator's words. */
import { type Json } from "../../model/json";
import { type Draft, type Readers, entries, labelledPart, part } from "../../model/review/part";
import * as hosting from "./attributes";

const SSH = { server: "host", "SSH port": "port", "SSH user": "user" };
const SSH_KEYS = ["host_key", "private_key", "drift"];

export const isInstallerFile = (path: string): boolean =>
  /^(images\/(kernel|initramfs|rootfs)|(bootstrap|master|worker)\.ign)$/.test(path);

function file(path: string, values: Json): Draft {
  // The installer's own output changes only with the installation, and two site files cannot foretell it.
  if (isInstallerFile(path)) return labelledPart("file", path, values, {});
  const content = typeof values.content === "string" ? values.content.replace(/"sha512-[^"]*"/g, "") : undefined;
  return part("file", path, { ...values, content }, { checksum: "download.sha256" });
}

export const bootHostReaders: Readers = {
  [hosting.bootIso.type]: (v) => [
    part("iso", v.file_name, v, { "Proxmox host": "proxmox_node", datastore: "datastore", checksum: "stock.sha256" }, [
      "volume_id",
      "proxmox",
    ]),
  ],
  [hosting.sshKey.type]: (v) => [labelledPart("key", "", v, { "cloud-init": "keepers" })],
  [hosting.bootHost.type]: (v) => [
    part(
      "host",
      v.host,
      v,
      {
        ...SSH,
        "bootHost.hostKey": "expected_host_key",
        "time servers": "set_up.ntp_servers",
        "bootstrap address": "set_up.bootstrap_ip",
        TFTP: "set_up.tftp",
      },
      [...SSH_KEYS, "vm", ...Object.keys(hosting.moveAttributes)],
    ),
  ],
  [hosting.bootFiles.type]: (v) => [
    part("files", v.host, v, { folder: "root" }, [...Object.values(SSH), ...SSH_KEYS, "files", "built"]),
    ...entries(v.files).map(([path, values]) => file(path, values)),
  ],
};
