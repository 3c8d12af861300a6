// The game's arrays and dictionaries are never shared with a Value, since the game may change them. Either side is
// replaced only if the two differ, so a list that stays the same allocates nothing.

#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    public sealed partial class FieldBinder
    {
        /// <summary>Loading stores the game's list first, to compare the two.</summary>
        private Pass StorePass => Loading ? Pass.Store : pass;

        /// <summary>
        /// Binds a slice, or an array of a given length. Null counts as empty, and an array that is too short is
        /// padded.
        /// </summary>
        public T[] Array<T>(string name, T[]? field, Func<FieldBinder, T, T> element, int length = 0)
        {
            Binding binding = Next(name, "slice");
            var codec = (ListCodec?)binding.Codec;
            FieldBinder inner = binding.Inner ??= codec == null ? new() : new((binding.Field!.Elem!, codec.Elem, 0));
            if (codec == null)
            {
                return Loading && field?.Length != length ? Load(inner, (value, 0, length), 0, element) : field!;
            }
            if (pass == Pass.LoadNumbers && !codec.Flattens) return field!;
            var held = codec.Entries(value, start + binding.At);
            if (Loading && field?.Length != held.Count) return Load(inner, held, codec.Stride, element);
            // A small array may hold motions, which change in every frame.
            if (pass == Pass.LoadNumbers) return Load(inner, held, codec.Stride, element, field);
            int given = field?.Length ?? 0;
            int count = codec is ArrayCodec ? codec.Limit : given;
            int width = count * codec.Stride;
            if (given > count && pass == Pass.StoreMessage)
            {
                throw new ArgumentException($"{codec.Path} is longer than {count}");
            }
            Value list = Scratch(binding, codec, count);
            if (codec.Flattens || Loading) Value.Copy(held.List, held.Start, list, 0, width);
            for (int i = 0; i < (codec.Flattens ? count : Math.Min(given, count)); i++)
            {
                element(inner.Begin(list, i * codec.Stride, StorePass), i < given ? field![i] : default!);
            }
            if (count == held.Count && Value.Equal(list, 0, held.List, held.Start, width)) return field!;
            if (Loading) return Load(inner, held, codec.Stride, element);
            if (codec.Flattens)
            {
                Value.Copy(list, 0, value, start + binding.At, width);
            }
            else
            {
                Value copy = codec.NewList(count);
                Value.Copy(list, 0, copy, 0, width);
                Replace(binding, codec, copy);
            }
            return field!;
        }

        /// <summary>Binds a map. Null counts as empty.</summary>
        public Dictionary<TKey, T> Map<TKey, T>(
            string name, Dictionary<TKey, T>? field, Func<FieldBinder, TKey, TKey> key, Func<FieldBinder, T, T> element)
            where TKey : notnull
        {
            Binding binding = Next(name, "map");
            if (pass == Pass.LoadNumbers) return field!;
            if (binding.Codec is not SliceCodec codec) return Loading ? field ?? new() : field!;
            FieldBinder keys = binding.Keys ??= new((binding.Field!.Key!, codec.Key!, 0));
            FieldBinder inner = binding.Inner ??= new((binding.Field!.Elem!, codec.Elem, 0));
            var (held, _, count) = codec.Entries(value, start + binding.At);
            bool same = (field?.Count ?? 0) == count;
            for (int at = 0; same && at < held.Cells.Length; at += codec.Stride)
            {
                Value entry = Scratch(binding, codec, 1);
                Value.Copy(held, at, entry, 0, codec.Stride);
                same = field!.TryGetValue(key(keys.Begin(held, at, Pass.Load), default!), out T? item);
                if (same) element(inner.Begin(entry, codec.ElemAt, StorePass), item!);
                same = same && Value.Equal(entry, 0, held, at, codec.Stride);
            }
            if (same) return Loading ? field ?? new() : field!;
            if (Loading)
            {
                var loaded = new Dictionary<TKey, T>(count);
                for (int at = 0; at < held.Cells.Length; at += codec.Stride)
                {
                    T item = element(inner.Begin(held, at + codec.ElemAt, Pass.Load), default!);
                    loaded[key(keys.Begin(held, at, Pass.Load), default!)] = item;
                }
                return loaded;
            }
            Value list = Scratch(binding, codec, field?.Count ?? 0);
            int stored = 0;
            foreach (var pair in field ?? new())
            {
                key(keys.Begin(list, stored * codec.Stride, pass), pair.Key);
                element(inner.Begin(list, stored++ * codec.Stride + codec.ElemAt, pass), pair.Value);
            }
            Replace(binding, codec, codec.Sorted(list, stored));
            return field!;
        }

        private static T[] Load<T>(
            FieldBinder inner, (Value List, int Start, int Count) held, int stride, Func<FieldBinder, T, T> element,
                T[]? into = null)
        {
            T[] items = into ?? (held.Count == 0 ? System.Array.Empty<T>() : new T[held.Count]);
            for (int i = 0; i < items.Length; i++)
            {
                items[i] = element(inner.Begin(held.List, held.Start + i * stride, Pass.Load), items[i]);
            }
            return items;
        }

        private Value Scratch(Binding binding, ListCodec codec, int count)
        {
            if (!(binding.Scratch?.Cells.Length >= count * codec.Stride)) binding.Scratch = codec.NewList(count);
            Value list = binding.Scratch!;
            list.Clear(0, count * codec.Stride);
            if (pass != Pass.StoreMessage) return list;
            if (binding.Blank == null) codec.Elem.Round(binding.Blank = codec.NewList(1), codec.ElemAt);
            for (int i = 0; i < count; i++) Value.Copy(binding.Blank, 0, list, i * codec.Stride, codec.Stride);
            return list;
        }

        /// <summary>
        /// An entity's list stays as it is if its elements have fields that the game lacks, since those would be lost.
        /// </summary>
        private void Replace(Binding binding, ListCodec codec, Value list)
        {
            if (pass != Pass.Store || !binding.Inner!.IsPartial)
            {
                value.Objects[start + binding.At] = codec.Canonical(list);
            }
        }
    }
}
