#!/usr/bin/env node
/** Each command is loaded when it is called, so that `validate` never pays for SSH or the lab. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command, Option } from "commander";
import { packageRoot } from "../model/package";
import { exitWith } from "./exit";
import type { InitOptions } from "./init";

type File = string | undefined;

const split = process.argv.includes("lab") ? process.argv.indexOf("--") : -1;
const [argv, labCommand] =
  split < 0 ? [process.argv, []] : [process.argv.slice(0, split), process.argv.slice(split + 1)];
const { version } = JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8")) as { version: string };

const program = new Command("okd-site")
  .description("Builds and looks after an OKD site on Proxmox and OPNsense.")
  .version(version)
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));

const siteCommand = (name: string, description: string): Command =>
  program
    .command(name)
    .description(description)
    .argument("[FILE]", "the site file (default: $OKD_SITE, then site.yaml)");

const collect = (name: string, names: string[]): string[] => [...names, name];
const skipOption = (): Option =>
  new Option("--skip <RULE>", "switch off a live check; repeatable").argParser(collect).default([], "none");
const clusterOption = (): Option => new Option("--cluster <NAME>", "the site, in an app that has several");

/** A command that changes a running cluster. See cli/operation.ts. */
const operationCommand = (name: string, description: string): Command =>
  siteCommand(name, description)
    .option("-y, --yes", "do not ask first (needed without a terminal)")
    .addOption(clusterOption());

program
  .command("init")
  .description("start a site file")
  .option("--from <FILE>", "carry over an existing install-config.yaml or agent-config.yaml")
  .option("--out <FILE>", "where to write it (default: $OKD_SITE, then site.yaml)")
  .option("--discover", "fill it in from what Proxmox and OPNsense say; changes nothing there")
  .option("--interface <NAME>", "with --discover: the OPNsense interface of the nodes' network")
  .addOption(
    new Option("--trust <FINGERPRINT>", "with --discover: a certificate that you have compared; repeatable")
      .argParser(collect)
      .default([], "none"),
  )
  .action((options: InitOptions) => exitWith(async () => (await import("./init.js")).init(options)));

siteCommand("validate", "check the site file, offline")
  .option("--json", "print the findings as JSON")
  .action((file: File, options: { json?: boolean }) =>
    exitWith(async () => (await import("./validate.js")).validate(file, options)),
  );

siteCommand("render", "write install-config.yaml, boot scripts, and what to enter in external services")
  .requiredOption("--out <DIR>", "where to write")
  .option("--no-bootstrap", "leave the bootstrap node out, as after the install")
  .action((file: File, options: { out: string; bootstrap: boolean }) =>
    exitWith(async () => (await import("./render.js")).render(file, options)),
  );

siteCommand("up", "deploy until the cluster is installed and bootstrap is gone")
  .option("-y, --yes", "do not ask first (without a terminal, it never asks)")
  .option("--stack <NAME>", "the site's stack, in an app that has several")
  .option("--expect <FINGERPRINT>", "deploy only if the plan is the change that was reviewed")
  .option("--verbose", "name each change by its address in Terraform")
  .addOption(skipOption())
  .action((file: File, options: { yes?: boolean; stack?: string; skip: string[]; verbose?: boolean }) =>
    exitWith(async () => (await import("./up.js")).up(file, options)),
  );

siteCommand("doctor", "check Proxmox, OPNsense, the network and the boot files; changes nothing")
  .option("--json", "print the findings as JSON")
  .option("--deep", "also hash the large boot images")
  .addOption(clusterOption())
  .addOption(skipOption())
  .action((file: File, options: { skip: string[] }) =>
    exitWith(async () => (await import("./doctor.js")).doctor(file, options)),
  );

siteCommand("status", "show where the install stands, and what holds it up")
  .option("--json", "print the nodes and the findings as JSON")
  .option("--watch", "report each change until the cluster is installed")
  .option("--report <FILE>", "also write a Markdown report without secrets, to post in a forum")
  .option("--ssh-key <FILE>", "the private key of the user core (default: the SSH agent, then ~/.ssh/id_*)")
  .option("--log <JOURNAL>", "sort a bootstrap node's journal instead; - for standard input")
  .addOption(skipOption())
  .addOption(clusterOption())
  .action((file: File, options: { skip: string[] }) =>
    exitWith(async () => (await import("./status.js")).status(file, options)),
  );

siteCommand("kubeconfig", "write the admin kubeconfig, with mode 0600")
  .option("--out <PATH>", "where to write it, or - for standard output", "kubeconfig")
  .option("--password", "print kubeadmin's password instead")
  .addOption(clusterOption())
  .action((file: File, options: { out: string; password?: boolean }) =>
    exitWith(async () => (await import("./kubeconfig.js")).kubeconfig(file, options)),
  );

program
  .command("unseal")
  .description("open a sealed text from standard input, such as an output of the stack")
  .action(() => exitWith(async () => (await import("./unseal.js")).unseal()));

operationCommand("backup", "save an etcd snapshot and the static pods' resources, with mode 0600")
  .requiredOption("--out <DIR>", "where to write; earlier backups there stay")
  .option("--force", "do not wait for a rollout of the control plane to end")
  .action((file: File, options: { out: string }) =>
    exitWith(async () => (await import("./backup.js")).backup(file, options)),
  );

operationCommand("restore", "take the cluster back to a backup, over SSH")
  .requiredOption("--from <DIR>", "a folder, whose newest backup is taken, or one backup_TIME.json")
  .option("--ssh-key <FILE>", "the private key of the user core (default: the SSH agent, then ~/.ssh/id_*)")
  .action((file: File, options: { from: string }) =>
    exitWith(async () => (await import("./restore.js")).restore(file, options)),
  );

siteCommand("recover", "rebuild a lost state from the running site; changes nothing there")
  .requiredOption("--kubeconfig <PATH>", "an admin kubeconfig of the cluster, with a client certificate")
  .option("-y, --yes", "do not ask first (needed without a terminal)")
  .option("--stack <NAME>", "the site's stack, in an app that has several")
  .action((file: File, options: { kubeconfig: string }) =>
    exitWith(async () => (await import("./recover.js")).recover(file, options)),
  );

operationCommand("restart", "restart nodes one at a time: those named, those with a change waiting, or all")
  .option("--node <NAME>", "a node to restart; repeatable", collect, [])
  .option("--pending", "only the nodes for which Proxmox keeps a change")
  .action((file: File, options: { node: string[] }) =>
    exitWith(async () => (await import("./restart.js")).restart(file, options)),
  );

operationCommand("stop", "back up, then shut the cluster down in order")
  .option("--force", "also when it is unhealthy or cannot be backed up; cuts the power of a VM that hangs")
  .action((file: File, options: { force?: boolean }) =>
    exitWith(async () => (await import("./power.js")).stop(file, options)),
  );

operationCommand("start", "bring a stopped cluster back, also after its certificates have expired").action(
  (file: File, options: { yes?: boolean }) => exitWith(async () => (await import("./power.js")).start(file, options)),
);

program
  .command("review")
  .description("explain what a plan, or the step from one site file to another, does to the cluster")
  .argument("[PLAN]", "a saved plan or its `terraform show -json` form; - reads the latter from standard input")
  .option("--base <FILE>", "the site file as it is deployed, or /dev/null for none")
  .option("--head <FILE>", "the site file as it is proposed")
  .option("--format <FORMAT>", "markdown, json or text", "markdown")
  .option("--fail-on <RISK>", "exit 1 at this risk or above: low, disruptive or destructive")
  .option("--expect <FINGERPRINT>", "exit 1 unless this is the change that was reviewed")
  .action((file: File, options: { format: string }) =>
    exitWith(async () => (await import("./review.js")).review(file, options)),
  );

siteCommand("lab", "run a command against an empty simulated site")
  .usage("[FILE] [options] -- COMMAND...")
  .option("--fault <NAME>", "break the simulated world; repeatable", collect, [])
  .option("--inject <NAME>", "inside a running lab: break something now; repeatable", collect, [])
  .option("--advance <TIME>", "inside a running lab: move its clock forward, such as by 45d")
  .option("--list-faults", "list the faults")
  .option("--opnsense-release <RELEASE>", "the release of the simulated OPNsense")
  .action((file: File, options: { fault: string[]; inject: string[] }) =>
    exitWith(async () => (await import("./lab.js")).lab(file, labCommand, options)),
  );

program.parse(argv);
