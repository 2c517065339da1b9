import { SimpleGrid } from '@mantine/core';
import type { ReactNode } from 'react';
import { Bar, BarChart, CartesianGrid, Legend, Line, LineChart, Tooltip, XAxis, YAxis } from 'recharts';
import type { Got } from '../../api/client';
import { duration, number } from '../../ui/format';
import { Section } from '../../ui/section';

const OUTCOMES = [
  ['success', 'Succeeded', 'green-5'],
  ['failed', 'Failed', 'red-5'],
  ['cancelled', 'Cancelled', 'gray-5'],
  ['active', 'Under way', 'blue-5'],
];
const AXIS = { tickLine: false, axisLine: false, tick: { fill: 'var(--mantine-color-dimmed)', fontSize: 12 } };
const SIZE = { responsive: true, width: '100%', height: 240 } as const;
const TEXT = { color: 'var(--mantine-color-text)' };

const day = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });
const dayOf = (date: unknown): string => day.format(new Date(date as string));

function Axes({ show }: { show: (value: number) => string }): ReactNode {
  return (
    <>
      <CartesianGrid vertical={false} stroke="var(--mantine-color-default-border)" />
      <XAxis dataKey="date" tickFormatter={dayOf} minTickGap={24} {...AXIS} />
      <YAxis
        tickFormatter={(value: number) => (value === 0 ? '0' : show(value))}
        allowDecimals={false}
        width="auto"
        {...AXIS}
      />
      <Tooltip
        labelFormatter={dayOf}
        formatter={(value) => show(Number(value))}
        isAnimationActive={false}
        cursor={{ fill: 'var(--surface-sunken)' }}
        itemStyle={TEXT}
        contentStyle={{ background: 'var(--mantine-color-body)', border: 'var(--hairline)', borderRadius: 8 }}
      />
    </>
  );
}

export default function Charts({ series }: { series: Got<'/api/v1/run-metrics'>['series'] }): ReactNode {
  return (
    <SimpleGrid cols={{ base: 1, md: 2 }}>
      <Section title="Runs a day">
        <BarChart data={series} aria-label="Runs a day, by outcome" {...SIZE}>
          <Axes show={number} />
          <Legend
            iconType="circle"
            iconSize={8}
            itemSorter={null}
            formatter={(label: string) => <span style={TEXT}>{label}</span>}
          />
          {OUTCOMES.map(([key, name, color]) => (
            <Bar
              key={key}
              dataKey={key}
              name={name}
              stackId="runs"
              fill={`var(--mantine-color-${color})`}
              maxBarSize={36}
              isAnimationActive={false}
            />
          ))}
        </BarChart>
      </Section>
      <Section title="Average time">
        <LineChart data={series} aria-label="Average time of a run, by day" margin={{ top: 5, right: 20 }} {...SIZE}>
          <Axes show={duration} />
          <Line
            dataKey="averageDurationMs"
            name="Average time"
            stroke="var(--mantine-color-anchor)"
            strokeWidth={2}
            dot={{ r: 2, fill: 'var(--mantine-color-anchor)' }}
            isAnimationActive={false}
          />
        </LineChart>
      </Section>
    </SimpleGrid>
  );
}
