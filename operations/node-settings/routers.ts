/** Moves the routers to the pools with ingress, or gives them back, while at least one of them serves. */
import { SiteError } from "../../model/errors";
import { ROUTERS } from "../../systems/okd/access/certificates";
import { type KubeNode, PATHS, holds } from "../../systems/okd/kubernetes";
import { ClusterObjects } from "../../systems/okd/live/client/objects";
import { ROUTER_PODS, listRouters, readIngressController } from "../../systems/okd/live/client/routers";
import type { WantedRouters } from "../../systems/okd/node-settings/declared";
import {
  type IngressController,
  type RouterPod,
  admitsRouter,
  isPlacedBySite,
  needsPatch,
  predictPlacement,
  renderRouterPatch,
  tolerates,
} from "../../systems/okd/node-settings/routers";
import { shortName } from "../../systems/okd/restart";
import { OWNER } from "./nodes";
import { type SettingsContext, repeatUntilDone } from "./wait";

const isReady = (pod: RouterPod): boolean => holds(pod, "Ready");

export class RouterMove {
  /** Without `wanted`, the routers go back to where they ran before the site placed them. */
  constructor(
    private readonly context: SettingsContext,
    private readonly wanted: WantedRouters | undefined,
  ) {}

  async run(): Promise<void> {
    const { context, wanted } = this;
    if (!wanted && !isPlacedBySite(await readIngressController(context.client))) return;
    let hosts: string[] = [];
    let routers: RouterPod[] = [];
    // During an install, the ingress operator makes the controller some time after the nodes are Ready.
    await this.waitFor(async () => {
      const controller = await readIngressController(context.client);
      if (controller) [hosts, routers] = [await this.listHosts(controller), await listRouters(context.client)];
      return controller ? undefined : "the cluster has no IngressController named default";
    });
    const isAway = ({ spec }: RouterPod): boolean => !hosts.includes(spec?.nodeName ?? "");
    if (routers.some(isAway)) {
      context.report("Moving the routers.");
      await this.waitFor(() => this.place(true));
      await this.waitFor(() => this.sendAway(isAway));
    }
    await this.waitFor(() => this.place(false));
    await this.waitFor(async () => {
      routers = await listRouters(context.client);
      // A taint that evicts comes next, and only a router of the new placement outlasts it.
      const isOld = (pod: RouterPod): boolean =>
        isAway(pod) || (wanted?.taints ?? []).some((taint) => !tolerates(pod.spec?.tolerations ?? [], taint));
      if (routers.some((pod) => isOld(pod) && isReady(pod))) return "a router still has its earlier placement";
      return routers.some(isReady) ? undefined : "no router is Ready";
    });
  }

  /** Lists the nodes that the routers may use afterwards, and throws if none of them can take one now. */
  private async listHosts(controller: IngressController): Promise<string[]> {
    const { wanted } = this;
    const placement = predictPlacement(controller, wanted);
    const nodes = await this.context.client.list<KubeNode>(PATHS.nodes);
    const fitting = nodes.filter((node) => admitsRouter(node, placement));
    const stray = wanted && fitting.find(({ metadata }) => !wanted.nodes.includes(metadata.name));
    if (stray)
      throw new SiteError(
        `The routers stay where they are, because ${stray.metadata.name} has the label ${wanted.label} and is in no pool with ingress.`,
        `A router there would get no traffic. Run \`oc label node ${stray.metadata.name} ${wanted.label}-\`, or move the node into the pool. Then deploy again.`,
      );
    if (fitting.some((node) => holds(node, "Ready") && !node.spec?.unschedulable))
      return [...(wanted?.nodes ?? fitting.map(({ metadata }) => metadata.name))];
    throw new SiteError(
      "The routers stay where they are, because no node that they should move to can take one. [last-router-node]",
      "Such a node must be Ready, without a cordon, and without a taint of someone else's. Mend one, and deploy again.",
    );
  }

  private async place(isMoving: boolean): Promise<void> {
    await new ClusterObjects(this.context.client, OWNER).edit(ROUTERS, (controller) => {
      const patch = renderRouterPatch(controller, this.wanted, isMoving);
      return needsPatch(controller, patch) ? patch : undefined;
    });
  }

  /** A new placement replaces the routers by itself, but a router stays on a node that has only lost its label. */
  private async sendAway(isAway: (pod: RouterPod) => boolean): Promise<string | undefined> {
    const { context, wanted } = this;
    const routers = await listRouters(context.client);
    const away = routers.filter(isAway);
    const left = away.find(({ spec }) => wanted && spec?.nodeSelector?.[wanted.label] !== undefined);
    if (left && routers.some((pod) => pod !== left && isReady(pod))) {
      const { name, namespace } = left.metadata;
      const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name, namespace } };
      await context.client.find(`${ROUTER_PODS}/${name}/eviction`, "POST", eviction);
    }
    if (away[0]) return `a router still runs on ${shortName(away[0].spec?.nodeName ?? "")}`;
    return routers.some(isReady) ? undefined : "no router is Ready";
  }

  private waitFor(step: () => Promise<string | void>): Promise<void> {
    return repeatUntilDone(
      this.context,
      step,
      "The routers have not finished moving",
      "The site's HAProxy still leads to their earlier nodes too. Read `oc -n openshift-ingress get pods -o wide`, and deploy again.",
    );
  }
}
