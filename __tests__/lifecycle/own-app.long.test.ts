/** The commands on an app that has no site file, adds a worker in code, and keeps its state on a server. */
import { once } from "node:events";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { findEngine } from "../../lab/workspace";
import { programPath } from "../../model/package";
import { Rig, succeeded } from "../support/rig";
import { sample } from "../support/sites";
import { UserProject } from "../support/user-project";
import { readyNodes, vmNames } from "../support/world";

const site = sample("single-node");
const WORKER = { ip: "192.168.60.21", proxmoxNode: "pve2" };

let rig: Rig;
let project: UserProject;
let state = "";

/** Terraform's `http` backend, without locking. */
const backend = createServer(async (request, response) => {
  if (request.method === "POST") state = await readText(request);
  response.writeHead(state ? 200 : 404).end(request.method === "GET" ? state : "");
});

beforeAll(async () => {
  await once(backend.listen(0, "127.0.0.1"), "listening");
  rig = await Rig.start({ ...site, workers: { nodes: { "worker-0": WORKER } } });
  // The lab's own engine would put a local backend in the app's place.
  project = new UserProject(join(rig.lab.dir, "project"), { ...rig.env, TERRAFORM_BINARY_NAME: await findEngine() });
  project.write("cdktf.json", JSON.stringify({ app: "node main.js", context: { greeting: "hello" } }));
  project.write(
    "main.js",
    `const { App, HttpBackend, TerraformStack } = require("cdktf");
     const { ClusterHook, OkdSiteStack } = require("cdktf-okd-site");
     const app = new App();
     new TerraformStack(app, "other");
     const stack = new OkdSiteStack(app, "cluster", ${JSON.stringify(site)});
     new HttpBackend(stack, { address: "http://127.0.0.1:${(backend.address() as AddressInfo).port}/" });
     stack.site.addWorker("worker-0", ${JSON.stringify(WORKER)});
     new ClusterHook(stack, "greet", { cluster: stack.site, command: "echo the hook says " + app.node.getContext("greeting") });
     app.synth();`,
  );
});
afterAll(() => (backend.close(), rig.stop()));

test("lab builds the added worker's Proxmox host, and first says that hooks are real", async () => {
  const doctor = `${process.execPath} ${programPath("cli")} doctor`;
  const outside = new UserProject(project.dir, { PATH: process.env.PATH, HOME: process.env.HOME });

  expect(succeeded(await outside.run(`lab -- ${doctor}`)).text).toMatch(/hooks run for real.*No errors/);
  expect(readdirSync(project.dir).sort()).toEqual(["cdktf.json", "main.js", "node_modules"]);
});

test("up finds the site's stack, counts the added worker, and shows the hook's output", async () => {
  const { text } = succeeded(await project.run("up"));

  expect(readyNodes(rig)).toEqual(["node-0", "worker-0"]);
  expect(vmNames(rig)).not.toContain("bootstrap");
  expect(text).toContain("/2 nodes Ready");
  expect(text).toMatch(/greet[^:]*: the hook says hello/);
  expect(text).not.toContain("OKD_SITE_KUBECONFIG");
  expect(state).toContain("okdsite_cluster");
  expect(existsSync(rig.stateFile)).toBe(false);
});

test("in a fresh checkout, status and kubeconfig follow the backend", async () => {
  rmSync(rig.lab.workspace!.outDir, { recursive: true });

  const { phase, nodes } = JSON.parse(succeeded(await project.run("status --json")).stdout);

  expect(phase).toBe("installed");
  expect(nodes).toMatchObject(["node-0", "worker-0"].map((name) => ({ name, ready: true })));
  expect(succeeded(await project.run("kubeconfig --out -")).stdout).toContain("https://api.solo.example.com:6443");
});

test("recover fills the backend again from a fresh checkout, and runs no hook", async () => {
  succeeded(await project.run("kubeconfig"));
  state = "";
  rmSync(rig.lab.workspace!.outDir, { recursive: true });

  const { text } = succeeded(await project.run("recover --kubeconfig kubeconfig --yes"));

  expect(text).toMatch(/VMs: node-0, worker-0\..* unless you import them: terraform_data.greet.* replaces no node/);
  expect(text).not.toContain(": the hook says");
  expect(state).toContain("okdsite_cluster");
  expect(existsSync(rig.stateFile)).toBe(false);
});
