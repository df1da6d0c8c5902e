/** This module sends questions to the nodes' own resolvers. */
import { CannotTell } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { Unreachable } from "../../../../net/connect";
import { type Answer, type Question, askResolver } from "../../../../net/dns";

export interface Resolver {
  readonly server: string;
  readonly failure?: Unreachable;
}

/** Tries every resolver with a name that it need not forward. */
export function resolvers(survey: Survey): Promise<Resolver[]> {
  const probe = async (server: string): Promise<Resolver> => {
    try {
      await askResolver(server, [{ name: "localhost", type: "A" }], survey.probeMs);
      return { server };
    } catch (failure) {
      if (!(failure instanceof Unreachable)) throw failure;
      return { server, failure };
    }
  };
  return Promise.all(survey.topology.dnsServers.map(probe));
}

export type Answered<Q> = Q & Answer & { readonly server: string };

/** Asks each question of every resolver that works, since a node may ask any of them. */
export async function lookUp<Q extends Question>(survey: Survey, questions: readonly Q[]): Promise<Answered<Q>[]> {
  const working = (await survey.ask(resolvers)).filter(({ failure }) => !failure);
  if (working.length === 0) throw new CannotTell("None of the nodes' resolvers answers this machine.");
  const plain = questions.map(({ name, type }) => ({ name, type }));
  const answered = await Promise.all(
    working.map(async ({ server }) => {
      const answers = await askResolver(server, plain, survey.probeMs);
      return questions.map((question, index) => ({ ...question, code: "", values: [], ...answers[index], server }));
    }),
  );
  return answered.flat();
}

export const formatAnswer = ({ code, values }: Answer): string =>
  values.join(", ") || (code === "NOERROR" ? "no record" : code);
