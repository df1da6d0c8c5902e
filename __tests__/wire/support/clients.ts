/** Real clients, run on a machine of the lab. */
import { randomUUID } from "node:crypto";
import type { DhcpOffer, DhcpRequest } from "../../../lab/daemons";
import type { IgnitionConfig } from "../../../lab/ignition";
import type { Host } from "./host";

export const IGNITION = "/opt/usr/lib/dracut/modules.d/30ignition/ignition";

export type Lease = DhcpOffer & { prefix: string };

/** Asks by DHCP from the machine's port, as a firmware, iPXE or Linux would. It keeps asking until it is answered. */
export async function lease(host: Host, client: Pick<DhcpRequest, "userClass" | "architecture"> = {}): Promise<Lease> {
  const script = host.write("/root/print-lease", '#!/bin/sh\n[ "$1" != bound ] || env\n', 0o755);
  const options = [
    client.userClass && `77:${Buffer.from(client.userClass).toString("hex")}`,
    client.architecture !== undefined && `93:${client.architecture.toString(16).padStart(4, "0")}`,
  ].flatMap((option) => (option ? ["-x", option] : []));
  const printed = await host.run("busybox", "udhcpc", "-fqC", "-T1", "-A1", "-O67", "-s", script, ...options);
  const value = (name: string) => new RegExp(`^${name}=(.*)`, "m").exec(printed)?.[1];
  return {
    ip: value("ip")!,
    prefix: value("mask")!,
    broadcast: value("broadcast"),
    router: value("router"),
    dnsServers: value("dns")?.split(" ") ?? [],
    hostname: value("hostname"),
    domain: value("domain"),
    bootFile: value("bootfile") ?? value("boot_file"),
    nextServer: value("siaddr"),
    leaseSeconds: Number(value("lease")),
  };
}

export const download = (host: Host, url: string, ...options: string[]) =>
  host.run("curl", "--silent", "--show-error", "--fail", ...options, url);

export async function statusOf(host: Host, url: string, ...options: string[]): Promise<number> {
  return Number(await host.run("curl", "-sS", "--path-as-is", "-o/dev/null", "-w%{http_code}", ...options, url));
}

/** Ignition's fetch stage: the config with all that it merges. It tries a dead server again for ever. */
export async function runIgnition(host: Host, config: string): Promise<IgnitionConfig> {
  const dir = `/root/ignition-${randomUUID()}`;
  const env = { IGNITION_CONFIG_FILE: host.write(`${dir}/given.ign`, config) };
  const paths = ["config-cache", "state-file", "neednet"].map((name) => `-${name}=${dir}/${name}`);
  await host
    .start([IGNITION, "-platform=file", "-stage=fetch", "-log-to-stdout", `-root=${dir}`, ...paths], env)
    .result();
  return JSON.parse(host.read(`${dir}/config-cache`).toString());
}

/** What ignition-validate has to say. A warning leaves its exit status at 0. */
export async function ignitionComplaints(host: Host, config: string | Buffer): Promise<string> {
  const program = host.start(["/opt/usr/bin/ignition-validate", host.write(`/root/${randomUUID()}.ign`, config)]);
  const status = await program.exited;
  return program.output || (status === 0 ? "" : `exit status ${status}`);
}
