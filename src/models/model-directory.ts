import { Injectable } from '@nestjs/common';
import { nearest } from '../common/nearest.js';
import type { SettingContext } from '../settings/setting-kind.js';
import type { EmbeddingModel, ModelCaller, ModelChoice } from './model-call.js';
import { ModelError } from './model-error.js';
import { type CallerRules, CallerRulesService } from './policies/caller-rules.js';
import { CatalogsService } from './providers/catalogs.service.js';
import type { Provider } from './providers/provider.js';
import { type CatalogModel, modelId } from './providers/provider.schemas.js';
import { invalidSetting } from './providers/setting-issues.js';

export interface ServedModel {
  provider: Provider;
  model: CatalogModel;
}

/** Which provider serves which model to whom. Calls, validation and list_models all ask here, so they agree. */
@Injectable()
export class ModelDirectory {
  constructor(
    private readonly catalogs: CatalogsService,
    private readonly rules: CallerRulesService,
  ) {}

  /** Throws the ModelError that a call would fail with. */
  async resolve(caller: ModelCaller, choice: ModelChoice): Promise<ServedModel & { rules: CallerRules }> {
    const { organizationId } = caller;
    const [rules, providers] = await Promise.all([this.rules.of(caller), this.catalogs.providers(organizationId)]);
    const wanted = withDefault(choice, rules);
    let found = candidates(providers, wanted);
    if (found.length === 0) {
      const renewed = await this.catalogs.lookAgain(organizationId);
      found = candidates(renewed, wanted);
      if (found.length === 0) throw unavailable(renewed, wanted, rules);
    }
    const allowed = found.filter(({ provider, model }) => rules.mayCall(provider.name, model.id));
    const { providerName, modelId: defaultId } = rules.defaultModel ?? {};
    const served =
      allowed.find(({ provider, model }) => provider.name === providerName && model.id === defaultId) ?? allowed[0];
    if (!served) throw forbidden(wanted.model);
    // It is refused here, rather than left to a provider that was set up later and would get data not meant for it.
    served.provider.requireUsable(choice.credentialId);
    return { ...served, rules };
  }

  /**
   * Why a model cannot be found, unless a provider has it, or may have it once it is set up or answers again. Access is
   * left aside, because it depends on who calls.
   */
  async whyUnknown(caller: ModelCaller, wanted: Wanted): Promise<string | undefined> {
    if (wanted.model === 'default') return undefined;
    if (candidates(await this.catalogs.providers(caller.organizationId), wanted).length > 0) return undefined;
    const providers = await this.catalogs.lookAgain(caller.organizationId);
    const awaitsSetUp = providers.some(({ name, isSetUp }) => name === wanted.providerSlug && !isSetUp);
    if (awaitsSetUp || candidates(providers, wanted).length > 0) return undefined;
    const { message, details } = unavailable(providers, wanted, await this.rules.of(caller));
    const advice = details.params?.suggestion ? details.hint : 'Choose one from the list, or add its provider first.';
    return details.transient ? undefined : `${message} ${advice}`;
  }

  /** For the plan of a setting. No list is fetched in a transaction, or of a provider that the same call changes. */
  async requireKnown({ actor, writing, earlier = [] }: SettingContext, path: string, wanted: Wanted): Promise<void> {
    if (writing || earlier.some(({ kind }) => kind === 'provider' || kind === 'provider-credential')) return;
    const unknown = await this.whyUnknown(actor, wanted);
    if (unknown) throw invalidSetting(path, unknown);
  }

  /** Many providers leave their embedding models out of their lists, so any id is taken. */
  async resolveEmbedding(
    caller: ModelCaller,
    { providerSlug, credentialId, model }: EmbeddingModel,
  ): Promise<ServedModel & { rules: CallerRules }> {
    const [rules, providers] = await Promise.all([
      this.rules.of(caller),
      this.catalogs.providers(caller.organizationId),
    ]);
    const provider = providers.find(({ name }) => name === providerSlug);
    if (
      provider?.config.apiFormat !== 'openai' ||
      provider.config.embedding === 'unsupported' ||
      !modelId.safeParse(model).success ||
      !provider.allows(model, credentialId)
    ) {
      throw new ModelError(
        'LLM_MODEL_UNAVAILABLE',
        `No provider named ${providerSlug} serves embeddings of "${model}".`,
        {
          hint: 'It needs the openai format, and a credential whose modelAllowlist is null or has the model.',
        },
      );
    }
    if (!rules.mayCall(providerSlug, model)) throw forbidden(model);
    return { provider, model: provider.models.get(model) ?? { id: model }, rules };
  }

  /** What the caller can call now, and what keeps a provider that was set up from serving. */
  async list(caller: ModelCaller): Promise<{ served: ServedModel[]; problems: string[]; rules: CallerRules }> {
    const [rules, providers] = await Promise.all([
      this.rules.of(caller),
      this.catalogs.providers(caller.organizationId),
    ]);
    return { served: servedBy(providers, rules), problems: problemsOf(providers), rules };
  }
}

function forbidden(model: string): ModelError {
  return new ModelError(
    'LLM_MODEL_FORBIDDEN',
    `The policy model_access does not allow the model "${model}" for this caller.`,
    {
      params: { model },
      hint: 'Choose a model that list_models lists.',
    },
  );
}

type Wanted = ModelChoice & { model: string };

function withDefault(
  { model = 'default', providerSlug, credentialId }: ModelChoice,
  { defaultModel }: CallerRules,
): Wanted {
  if (model !== 'default' || !defaultModel) return { model, providerSlug, credentialId };
  return { model: defaultModel.modelId, providerSlug: providerSlug ?? defaultModel.providerName, credentialId };
}

/** An id in full comes before `<provider>/<id>`, since a router's own ids look like that. */
function candidates(providers: Provider[], { model, providerSlug, credentialId }: Wanted): ServedModel[] {
  const among = providers.filter((provider) => provider.isSetUp && (providerSlug ?? provider.name) === provider.name);
  const offer = (provider: Provider, id: string, isNamed: boolean): ServedModel[] => {
    const takesAny = isNamed && provider.config.catalog.source === 'none' && modelId.safeParse(id).success;
    const listed = provider.models.get(id) ?? provider.models.get(`${id}:latest`) ?? (takesAny ? { id } : undefined);
    return listed && provider.allows(listed.id, credentialId) ? [{ provider, model: listed }] : [];
  };
  const inFull = among.flatMap((provider) => offer(provider, model, providerSlug !== undefined));
  if (inFull.length > 0) return inFull;
  const named = among.find(({ name }) => model.startsWith(`${name}/`));
  return named ? offer(named, model.slice(named.name.length + 1), true) : [];
}

function servedBy(providers: Provider[], rules: CallerRules): ServedModel[] {
  return providers
    .filter((provider) => !provider.problem())
    .flatMap((provider) => [...provider.models.values()].map((model) => ({ provider, model })))
    .filter(({ provider, model }) => provider.allows(model.id) && rules.mayCall(provider.name, model.id));
}

function problemsOf(providers: Provider[]): string[] {
  return providers.flatMap((provider) => {
    // A shipped provider that nobody has touched.
    if (!provider.catalog) return [];
    const problem = provider.problem();
    return problem ? `The provider ${provider.name} cannot be called: ${problem}.` : (provider.catalog.error ?? []);
  });
}

function unavailable(providers: Provider[], { model, providerSlug }: Wanted, rules: CallerRules): ModelError {
  const relevant = providers.filter(({ name }) => (providerSlug ?? name) === name);
  const suggestion = nearest(
    model,
    servedBy(relevant, rules).map((served) => served.model.id),
  );
  const lack =
    model === 'default'
      ? 'The policy default_models gives this caller no default model.'
      : `No provider ${providerSlug ? `named ${providerSlug} ` : ''}serves the model "${model}".`;
  return new ModelError('LLM_MODEL_UNAVAILABLE', [lack, ...problemsOf(relevant).slice(0, 3)].join(' '), {
    params: { model, ...(suggestion && { suggestion }) },
    hint: suggestion ? `Did you mean "${suggestion}"?` : 'Choose a model that list_models lists, or add its provider.',
    // A provider that has never given its list may have the model once it is back.
    transient: relevant.some(({ catalog }) => catalog?.error && !catalog.models),
  });
}
