// Prints what @pydantic/genai-prices makes of a price file and of recorded exchanges, one JSON
// object a line, for CostsAgreeTest to compare with.
// docs/contributing/development.md has the commands.
const { readFileSync } = require('node:fs');
const { gunzipSync } = require('node:zlib');
const { calcPrice, extractUsage, findProvider, updatePrices } = require('@pydantic/genai-prices');

const [pricesFile, exchangesFile] = process.argv.slice(2);
if (!exchangesFile) {
  console.error('Usage: node costs.cjs PRICES.json[.gz] EXCHANGES.jsonl[.gz]');
  process.exit(2);
}
const read = (file) => String(file.endsWith('.gz') ? gunzipSync(readFileSync(file)) : readFileSync(file));
const providers = JSON.parse(read(pricesFile));
updatePrices(({ setProviderData }) => setProviderData(providers));

const TIMES = ['2026-01-01T18:00:00Z', '2026-10-15T12:00:00Z', '2027-01-02T02:00:00Z'];
const print = (row) => console.log(JSON.stringify(row));
const price = (usage, model, providerId, at) => calcPrice(usage, model, { providerId, timestamp: new Date(at) });

// Every model of the file, under each name that its rules spell out, short and long, at three times.
const names = (rule) => (rule.or ?? rule.and)?.flatMap(names) ?? (rule.regex ? [] : Object.values(rule));
for (const provider of providers) {
  for (const model of new Set(provider.models.flatMap((m) => [m.id, ...names(m.match)]))) {
    for (const at of TIMES) {
      for (const input_tokens of [10007, 300007]) {
        const usage = { input_tokens, output_tokens: 1009, cache_read_tokens: 5003,
          cache_write_tokens: 3001, cache_write_1h_tokens: 1013, output_reasoning_tokens: 101 };
        const found = price(usage, model, provider.id, at);
        print({ provider: provider.id, model, at, usage, cost: found?.total_price, rates: Object.keys(found?.model_price ?? {}) });
      }
    }
  }
}

// The package reads no streams, so a stream's events are laid over each other to make one reply.
function reply(text) {
  const events = text.split('\n').filter((line) => /^data: ?\{/.test(line)).map((line) => JSON.parse(line.slice(5)));
  return events.length === 0 ? JSON.parse(text) : events.reduce((whole, event) => {
    const part = event.response ?? event.message ?? event;
    return { ...whole, ...part, usage: { ...whole.usage, ...event.x_groq?.usage, ...part.usage } };
  }, {});
}

function flavor(provider, url) {
  const wanted = url.match(/\/(chat|responses|embeddings)\b/)?.[1];
  const offered = provider.extractors.map((extractor) => extractor.api_flavor);
  return offered.includes(wanted) ? wanted : offered[0];
}

read(exchangesFile).trim().split('\n').map((line) => JSON.parse(line)).forEach((exchange, index) => {
  const provider = findProvider({ providerApiUrl: exchange.url });
  if (exchange.status !== 200 || !provider) return;
  const row = { line: index + 1, provider: provider.id, at: TIMES[1] };
  try {
    const { model, usage } = extractUsage(provider, reply(exchange.response), flavor(provider, exchange.url));
    const asked = exchange.request.model ?? decodeURIComponent(exchange.url.match(/\/models?\/([^/]+?)[/:][a-zA-Z-]+(\?|$)/)[1]);
    const cost = (of, name) => price(of, name, provider.id, row.at)?.total_price;
    print({ ...row, model: model ?? asked, usage, cost: cost(usage, model ?? asked),
      costAsAsked: cost(usage, asked) });
  } catch (error) {
    print({ ...row, error: error.message });
  }
});
