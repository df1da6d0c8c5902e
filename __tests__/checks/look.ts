/** Runs the checks in the test's own process, which costs a tenth of starting the command. */
import * as checks from "../../checks";
import { Survey, type SurveyProps } from "../../checks/survey";
import { readDeployment } from "../../checks/survey/deployment";
import type { Finding } from "../../model/findings";
import { readResources } from "../../project/stacks";
import type { Rig } from "../support/rig";

export interface Look extends Partial<SurveyProps> {
  env?: NodeJS.ProcessEnv;
}

/** A busy machine must not make a probe run out of time. */
export const PATIENT = { OKD_SITE_CHECK_SECONDS: "60" };

async function surveying<T>(rig: Rig, { env, ...props }: Look, command: (survey: Survey) => Promise<T>): Promise<T> {
  const { topology, lab } = rig;
  const original = process.env;
  process.env = { ...lab.env, ...PATIENT, ...env };
  const survey = new Survey({
    topology,
    projectDir: lab.dir,
    deployment: async () => readDeployment(lab.workspace ? await readResources(rig.stackDir) : [], topology),
    now: () => lab.clock.now().getTime(),
    ...props,
  });
  try {
    return await command(survey);
  } finally {
    // The address map stays, so that a probe still under way can reach nothing but the lab.
    process.env = { ...original, OKD_SITE_CONNECT_TO: lab.env.OKD_SITE_CONNECT_TO };
  }
}

export const doctor = (rig: Rig, look: Look = {}) => surveying(rig, look, checks.doctor);
export const status = (rig: Rig, look: Look = {}) => surveying(rig, look, checks.status);

/** Each finding as "severity rule: message". */
export const lines = ({ findings }: { findings: readonly Finding[] }) =>
  findings.map(({ severity, rule, message }) => `${severity} ${rule}: ${message}`);

export const errors = (found: { findings: readonly Finding[] }) =>
  lines(found).filter((line) => line.startsWith("error"));
