// Plays episode.json, a chat request that ends an episode, EPISODES times in promptfoo.
// Its chat provider does not go back to the model after a tool, so the loop is ours.
import { readFileSync } from "node:fs";
import { loadApiProvider } from "promptfoo";

const episode = JSON.parse(readFileSync("episode.json", "utf8"));
const [system, user, ...turns] = episode.messages;
const results = {};
for (let i = 0; i < turns.length; i += 2) {
  results[turns[i].tool_calls[0].function.name] = turns[i + 1].content;
}
const model = await loadApiProvider("openai:chat:mock", { options: { config: { tools: episode.tools } } });

async function agent(prompt) {
  const messages = [system, { role: "user", content: prompt }];
  for (;;) {
    const reply = await model.callApi(JSON.stringify(messages), { bustCache: true });
    if (!Array.isArray(reply.output)) return reply;
    messages.push({ role: "assistant", tool_calls: reply.output });
    for (const call of reply.output) {
      messages.push({ role: "tool", tool_call_id: call.id, content: results[call.function.name] });
    }
  }
}

export default {
  prompts: ["{{task}}"],
  providers: [agent],
  tests: Array.from({ length: Number(process.env.EPISODES) }, () => ({
    vars: { task: user.content },
    assert: [{ type: "contains", value: process.env.ANSWER }],
  })),
};
