import { Fn, type ITerraformDependable, Token } from "cdktf";
import { Construct } from "constructs";
import { OLD_PASSPHRASE, PASSPHRASE } from "../model/passphrase";
import { constructError } from "./errors";
import type { ICluster } from "./interfaces";
import { literal } from "./l1/literal";
import { type Ordered, addResource } from "./l1/resource";
import { TfData } from "./l1/terraform-data";

/** What a `ClusterHook` runs, and when. */
export interface ClusterHookProps extends Ordered {
  /** The cluster that the command waits for, and whose kubeconfig it gets. */
  readonly cluster: ICluster;
  /** The command, which `sh` runs. It runs again when it changes, and after a reinstall. */
  readonly command: string;
  /** Further variables for the command. A sensitive value here makes Terraform hide the command's output. */
  readonly environment?: Readonly<Record<string, string>>;
  /** More values whose change runs the command again. */
  readonly triggers?: Readonly<Record<string, string>>;
  /** The folder that the command runs in. @default - the project's folder */
  readonly workingDir?: string;
}

/** Terraform prints this text, but not the environment. The kubeconfig lives in a private file for one run. */
const RUNNER = [
  'KUBECONFIG=$(mktemp) || exit; export KUBECONFIG; trap \'rm -f "$KUBECONFIG"\' EXIT; trap "exit 130" HUP INT TERM',
  'printf %s "$OKD_SITE_KUBECONFIG" > "$KUBECONFIG"; unset OKD_SITE_KUBECONFIG',
  'sh -c "$1"',
].join("; ");

/** Runs a command with `KUBECONFIG` set once the cluster is ready, and shows its output. */
export class ClusterHook extends Construct implements ITerraformDependable {
  private readonly resource: ITerraformDependable;

  /** Declares the command. It runs when applying, on the deploying machine. */
  constructor(scope: Construct, id: string, props: ClusterHookProps) {
    super(scope, id);
    const { cluster, command, environment, triggers, workingDir = process.cwd() } = props;
    if (command.trim() === "") throw constructError(this, "command is empty.", "Give a shell command.");
    // One sensitive value anywhere in a provisioner would hide all of its output.
    const kubeconfig = Token.asString(Fn.nonsensitive(cluster.kubeconfig));
    const values = { triggers_replace: { ...triggers, command, cluster: Fn.sha256(kubeconfig) } };
    const resource = addResource(this, TfData, values, {
      dependsOn: [cluster.ready, ...(props.dependsOn ?? [])],
    });
    const provisioner = {
      interpreter: ["/bin/sh", "-c", RUNNER, "cluster-hook"],
      command,
      working_dir: workingDir,
      // The command would otherwise inherit the passphrases from Terraform.
      environment: { [PASSPHRASE]: "", [OLD_PASSPHRASE]: "", ...environment, OKD_SITE_KUBECONFIG: kubeconfig },
    };
    // The `provisioners` prop would rewrite the environment's names in snake case.
    resource.addOverride("provisioner", [{ "local-exec": literal(provisioner) }]);
    this.resource = resource;
    this.node.defaultChild = resource;
  }

  /** Lets other resources name this construct in `dependsOn`. */
  get fqn(): string {
    return this.resource.fqn;
  }
}
