import { PublishError } from 'cometgw';
import { StrictMode, useActionState, useState } from 'react';
import { createRoot } from 'react-dom/client';

import { gateway, useGatewayState, useLatest } from './gateway';

function Prices() {
  const prices = Object.entries(useLatest<number>('/prices/*'));
  return (
    <ul>
      {prices.map(([channel, price]) => (
        <li key={channel}>{`${channel.split('/')[2]} ${price}`}</li>
      ))}
    </ul>
  );
}

async function publishPrice(_before: string, form: FormData) {
  try {
    await gateway.publish(`/prices/${form.get('symbol')}`, Number(form.get('price')));
    return 'Accepted';
  } catch (error) {
    if (!(error instanceof PublishError)) throw error;
    return `${error.outcome === 'refused' ? 'Refused' : 'It may have been sent'}: ${error.message}`;
  }
}

function PriceForm() {
  const [outcome, action, isPending] = useActionState(publishPrice, '');
  return (
    <form action={action}>
      <input name="symbol" aria-label="Symbol" defaultValue="ACME" size={6} required />{' '}
      <input name="price" aria-label="Price" type="number" step="any" required />{' '}
      <button disabled={isPending}>Publish</button> <output>{isPending ? 'Sending' : outcome}</output>
    </form>
  );
}

function App() {
  const [lists, setLists] = useState(1);
  return (
    <main>
      <h1>Prices</h1>
      <p id="state">{useGatewayState()}</p>
      <PriceForm />
      {Array.from({ length: lists }, (_, index) => (
        <Prices key={index} />
      ))}
      <button onClick={() => setLists(lists + 1)}>Add a list</button>
    </main>
  );
}

createRoot(document.getElementById('root')!).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
