import fs from 'node:fs';

const { routes, schemas } = JSON.parse(fs.readFileSync('tests/fixtures/github-api.json', 'utf8'));

export { routes };

const EMPTY = { string: '', integer: 0, number: 0, boolean: false, array: [], object: {} };
const typeOf = (value) => (Array.isArray(value) ? 'array' : Number.isInteger(value) ? 'integer' : typeof value);

/** Throws unless a value fits a schema of GitHub's. With `fills`, it adds the fields that the schema requires. */
export function hold(schema, value, fills, at = '') {
  const { ref, type, nullable, anyOf, allOf, properties } = schema;
  if (ref) return hold(schemas[ref], value, fills, at);
  if (nullable && (value ?? null) === null) return null;
  if (allOf) return hold(allOf[0], value, fills, at);
  if (anyOf && !properties) return holdAny(anyOf, value, fills, at);
  const given = value === undefined ? (schema.enum?.[0] ?? EMPTY[type ?? 'object']) : value;
  if (given === null || (type && type !== 'number' && typeOf(given) !== type) || schema.enum?.includes(given) === false)
    throw new Error(`${at} cannot be ${JSON.stringify(given)}`);
  if (schema.items) return given.map((item) => hold(schema.items, item, fills, `${at}[]`));
  return properties ? holdFields(schema, given, fills, at) : given;
}

function holdFields({ properties, required = [] }, value, fills, at) {
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  const wrong = keys.find((key) => !properties[key]) ?? required.find((key) => !fills && !keys.includes(key));
  if (wrong) throw new Error(`${at}.${wrong} is unknown or missing`);
  const all = [...new Set([...keys, ...required])];
  return Object.fromEntries(all.map((key) => [key, hold(properties[key] ?? {}, value[key], fills, `${at}.${key}`)]));
}

function holdAny([first, ...others], value, fills, at) {
  try {
    return hold(first, value, fills, at);
  } catch (error) {
    if (others.length === 0) throw error;
    return holdAny(others, value, fills, at);
  }
}
