// The parameters of the trigger type, and how a trigger is read into them.

import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import {
  ParameterSchema,
  ParameterSource,
  ParameterType,
  type Trigger,
} from "./gen/bellows/scaler/v1/scaler_pb.js";

export const triggerType = "backlog";

type ParameterInit = MessageInitShape<typeof ParameterSchema>;

const fromMetadata = { sources: [ParameterSource.METADATA], type: ParameterType.STRING };
const number = { ...fromMetadata, type: ParameterType.FLOAT };

const declared = {
  url: { ...fromMetadata, required: true, doc: "The endpoint that reports the backlog." },
  itemsPerReplica: { ...number, defaultValue: "5", doc: "Items that one replica handles." },
  activationItems: { ...number, defaultValue: "0", doc: "Active above this many items." },
  bearerToken: {
    sources: [ParameterSource.CREDENTIALS, ParameterSource.ENV],
    type: ParameterType.STRING,
    secret: true,
    doc: "Sent in the Authorization header.",
  },
} satisfies Record<string, ParameterInit>;

export const parameters = Object.entries(declared).map(([name, rest]) => create(ParameterSchema, { name, ...rest }));

export interface Config {
  url: URL;
  target: number;
  wake: number;
  token: string;
}

/** Throws one error that names every bad parameter. It makes no network call. */
export function configOf(trigger: Trigger | undefined): Config {
  if (trigger === undefined) {
    throw new ConnectError("the request has no trigger", Code.InvalidArgument);
  }
  if (![triggerType, "external", "external-push"].includes(trigger.type)) {
    throw new ConnectError(`this scaler serves ${triggerType}, not "${trigger.type}"`, Code.Unimplemented);
  }
  const { metadata, credentials, env } = trigger;
  const address = firstOf(metadata.url);
  const url = URL.canParse(address) ? new URL(address) : undefined;
  const target = decimal(firstOf(metadata.itemsPerReplica, declared.itemsPerReplica.defaultValue));
  const wake = decimal(firstOf(metadata.activationItems, declared.activationItems.defaultValue));
  const token = firstOf(credentials.bearerToken, env[firstOf(metadata.bearerTokenFromEnv)]);

  // No message quotes a value, so none can repeat a secret.
  const problems: string[] = [];
  if (url === undefined || !["http:", "https:"].includes(url.protocol) || url.username + url.password !== "") {
    problems.push(address === "" ? "url: is required" : "url: must be like https://host/path, with no login in it");
  }
  if (!Number.isFinite(target) || (target <= 0 && !trigger.targetOptional)) {
    problems.push("itemsPerReplica: must be a number above 0");
  }
  if (!Number.isFinite(wake)) {
    problems.push("activationItems: must be a number, such as 5 or 0.5");
  }
  if (!/^[ -~]*$/.test(token)) {
    problems.push("bearerToken: must be one line of ASCII");
  }
  if (url === undefined || problems.length > 0) {
    throw new ConnectError(problems.join(". "), Code.InvalidArgument);
  }
  return { url, target: Math.max(target, 0), wake, token };
}

/** The first value that is not blank. */
function firstOf(...values: (string | undefined)[]): string {
  return values.map((value) => value?.trim()).find(Boolean) ?? "";
}

/** Number alone would also read hexadecimal. */
function decimal(text: string): number {
  return /^[\d.eE+-]+$/.test(text) ? Number(text) : NaN;
}
