/** Follows an apply: which stage runs, what has changed, and what the cluster does meanwhile. */
import { groupBy } from "../../model/review/values";
import type { ResourceChange } from "../../review/plan";
import type { SavedPlan } from "../deploy";
import type { ApplyListener } from "../engine";
import type { ResourceEvent } from "../engine-log";
import { Progress } from ".";
import type { Stage, StageRow } from "./board";
import { ResourceWords } from "./changes";
import { Feed } from "./feed";
import { type DeployStage, type Purpose, type StageName, type Timeouts, findStage, listStages } from "./stages";
import type { SiteWatch } from "./watch";

export interface DeployProps {
  readonly timeouts: Timeouts;
  readonly purpose: Purpose;
  readonly watches: readonly SiteWatch[];
  readonly isVerbose?: boolean;
  readonly interrupt: AbortSignal;
}

const FEED_MS = 250;
const ON_CLUSTER: readonly StageName[] = ["machines", "configServer", "cluster", "settings"];

/** Counts the engine's operations on the resources of one stage. A replacement takes two. */
class Tally {
  readonly running = new Set<string>();
  private left: number;

  constructor(resources: readonly ResourceChange[]) {
    this.left = resources.length + resources.filter(({ action }) => action === "replace").length;
  }

  record({ kind, address }: ResourceEvent): void {
    if (kind === "start") this.running.add(address);
    if (kind === "done" && this.running.delete(address)) this.left -= 1;
  }

  get state(): StageRow["state"] {
    return this.running.size > 0 ? "running" : this.left > 0 ? "waiting" : "done";
  }
}

export async function followApply({ plan, file }: SavedPlan, props: DeployProps): Promise<ApplyListener> {
  const words = new ResourceWords(plan);
  const acting = plan.resources.filter(({ action }) => ["add", "change", "replace", "remove"].includes(action));
  const stageNames = new Map(acting.map((each) => [each.address, findStage(each, words.findOwner(each.address))]));
  const tallies = new Map(
    [...groupBy(acting, ({ address }) => stageNames.get(address) ?? "others")].map(([name, all]) => [
      name,
      new Tally(all),
    ]),
  );
  const watches = ON_CLUSTER.some((name) => tallies.has(name)) ? props.watches : [];
  const table = listStages(props.timeouts, props.purpose);
  const isInstall = props.purpose === "install" && tallies.has("cluster");
  const names = (Object.keys(table) as StageName[]).filter(
    (name) => tallies.has(name) || (name === "controlPlane" && isInstall),
  );
  const stages = new Map<Stage, StageName>(names.map((name) => [table[name], name]));

  // One resource waits for the whole install. The cluster tells which of its two halves that is in.
  let isFormed = !isInstall;
  const readState = (stage: Stage): StageRow["state"] => {
    const name = stages.get(stage) ?? "others";
    const state = tallies.get(name === "controlPlane" ? "cluster" : name)?.state ?? "done";
    isFormed ||= watches.every(({ phase }) => phase === "installing" || phase === "installed");
    if (state !== "running" || (name !== "controlPlane" && name !== "cluster")) return state;
    if (name === "controlPlane") return isFormed ? "done" : "running";
    return isFormed ? "running" : "waiting";
  };
  const isWaiting = (): boolean =>
    [...stages.keys()].some((stage: DeployStage) => stage.isWait && readState(stage) === "running");
  const progress = await Progress.start({ ...props, stages: [...stages.keys()], watches, readState, isWaiting });
  const { screen, downloads } = progress;

  const feed = new Feed(`${file}.progress`);
  const readFeed = (): void => {
    for (const event of feed.take()) {
      if ("step" in event) screen.say(event.step);
      else if (!event.download.isDone) downloads.set(event.download.name, event.download);
      else if (downloads.delete(event.download.name)) screen.note(`Downloaded ${event.download.name}`);
    }
  };
  const timer = setInterval(readFeed, FEED_MS).unref();

  return {
    env: feed.env,
    name: (address) => (props.isVerbose ? address : words.name(address)),
    say: (line) => screen.say(line),
    onEvent(event) {
      readFeed();
      tallies.get(stageNames.get(event.address) ?? "others")?.record(event);
      progress.draw();
      if (event.kind !== "done") return;
      const sentence = words.describe(event.address, event.verb);
      if (props.isVerbose) screen.say(`${event.verb} ${event.address}`);
      else if (sentence) screen.note(sentence);
    },
    end(isSuccess) {
      clearInterval(timer);
      readFeed();
      return progress.finish(isSuccess);
    },
  };
}
