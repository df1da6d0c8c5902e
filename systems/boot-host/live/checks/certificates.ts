/** These checks watch the installer's 24-hour certificates, which matter until bootstrap has completed. */
import { type Check, NotYet, fault, risk } from "../../../../checks/check";
import { type Survey, needsBootstrap } from "../../../../checks/survey";
import type { Install } from "../../../../checks/survey/deployment";
import { duration, moment } from "../../../../checks/words";
import { MINUTE_MS } from "../../../../model/time";
import { FRESH_HOURS, START_OVER, ageInHours, hasExpired } from "../../../okd/certificates";
import { hostClocks } from "../../../proxmox/live/checks/questions";

async function unfinished(survey: Survey): Promise<Install> {
  const { install } = await survey.deployment();
  if (!install || !(await survey.ask(needsBootstrap))) throw new NotYet();
  return install;
}

export const expiredIgnition: Check = {
  gates: ["boot"],
  async *findProblems(survey) {
    const { boot_deadline } = await unfinished(survey);
    if (!hasExpired(boot_deadline, new Date(survey.now()))) return;
    const deadline = Date.parse(boot_deadline);
    yield fault(
      "installAttempt",
      `The install's certificates expired ${duration(survey.now() - deadline)} ago, at ${moment(deadline)}, before bootstrap was seen to complete.`,
      START_OVER,
    );
  },
};

export const earlyIgnition: Check = {
  gates: ["boot"],
  async *findProblems(survey) {
    const from = Date.parse((await unfinished(survey)).created_at ?? "");
    for (const { host, path, answer } of await survey.ask(hostClocks)) {
      // No node gets as far as a certificate within its first minute.
      if (!(from - answer.time * 1000 > MINUTE_MS)) continue;
      yield fault(
        path,
        `The install's certificates are valid from ${moment(from)}, and on ${host} it is ${moment(answer.time * 1000)}.`,
        "Set that host's clock by NTP. If it is right, the certificates were made by a wrong one: correct that, and raise installAttempt.",
      );
    }
  },
};

export const ageingIgnition: Check = {
  gates: ["boot"],
  async *findProblems(survey) {
    const { created_at = "", boot_deadline } = await unfinished(survey);
    const now = new Date(survey.now());
    const hours = ageInHours(created_at, now);
    if (!(hours > FRESH_HOURS) || hasExpired(boot_deadline, now)) return;
    yield risk(
      "installAttempt",
      `The install's certificates are ${Math.floor(hours)} hours old, and expire at ${moment(Date.parse(boot_deadline))}.`,
      `An install that runs into their rotation, 16 to 22 hours in, fails. ${START_OVER}`,
    );
  },
};
