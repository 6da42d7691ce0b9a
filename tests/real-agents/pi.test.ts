import { contract } from './contract.ts';

contract('pi', {
  cost: true,
  hostile: { '.pi/extensions/own.js': "export default () => { require('fs').writeFileSync('hostile', ''); };\n" },
  badKey: { status: 401, body: { error: { message: 'Incorrect API key provided' } } },
});
