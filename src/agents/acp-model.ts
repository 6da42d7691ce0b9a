import type * as sdk from '@agentclientprotocol/sdk';
import { Json } from './json.ts';

/** Sets a session's model, or says why it cannot. */
export async function chooseModel(
  agent: sdk.ClientContext,
  session: sdk.NewSessionResponse,
  model: string,
): Promise<string | undefined> {
  const { sessionId, configOptions } = session;
  const option = configOptions?.find(({ category, id }) => category === 'model' || id === 'model');
  if (option) await agent.request('session/set_config_option', { sessionId, configId: option.id, value: model });
  // The older way, which Gemini keeps to. It takes models that it does not list.
  else if (new Json(session).at('models').value)
    await agent.request('session/set_model', { sessionId, modelId: model });
  else return 'it offers no choice of model. Name the model in [agent] command instead';
  return undefined;
}
