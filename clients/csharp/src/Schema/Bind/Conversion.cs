#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// Copies a value from one version of its type into another. Fields and the values of enums go by name, and a field
    /// that only the target has stays as it is. The pass says what becomes of an enum value that the target lacks.
    /// </summary>
    internal static class Conversion
    {
        public static void Copy(StructCodec from, Value source, StructCodec to, Value target, FieldBinder.Pass pass) =>
            Struct(from, (source, 0), to, (target, 0), pass);

        private static void Struct(
            StructCodec from, (Value Value, int At) source, StructCodec to, (Value Value, int At) target,
            FieldBinder.Pass pass)
        {
            foreach (var wanted in to.Members)
            {
                foreach (var had in from.Members)
                {
                    if (had.Field.Name != wanted.Field.Name) continue;
                    Copy(new Place(had.Field, had.Codec, source.Value, source.At + had.At),
                        new Place(wanted.Field, wanted.Codec, target.Value, target.At + wanted.At), pass);
                }
            }
        }

        private static void Copy(in Place from, in Place to, FieldBinder.Pass pass)
        {
            if (from.Field.GameKind != to.Field.GameKind) return;
            switch (to.Codec)
            {
                case StructCodec codec:
                    Struct((StructCodec)from.Codec, (from.Value, from.At), codec, (to.Value, to.At), pass);
                    break;
                case ListCodec:
                    List(from, to, pass);
                    break;
                case IntCodec when from.Field.Names.Length > 0 && to.Field.Names.Length > 0:
                    Enum(from, to, pass);
                    break;
                case ChoiceCodec choice
                    when pass == FieldBinder.Pass.Store && !choice.Has((string?)from.Value.Objects[from.At]):
                    break;
                default:
                    Value.Copy(from.Value, from.At, to.Value, to.At, to.Codec.Width);
                    break;
            }
        }

        private static void Enum(in Place from, in Place to, FieldBinder.Pass pass)
        {
            var (names, number) = (from.Field.Names, from.Value.Cells[from.At]);
            int index = number >= 0 && number < names.Length ? Array.IndexOf(to.Field.Names, names[number]) : -1;
            if (index >= 0 || pass == FieldBinder.Pass.StoreMessage) to.Value.Cells[to.At] = index;
            else if (pass == FieldBinder.Pass.StoreInput) to.Value.Cells[to.At] = 0;
        }

        private static void List(in Place from, in Place to, FieldBinder.Pass pass)
        {
            var (had, wanted) = ((ListCodec)from.Codec, (ListCodec)to.Codec);
            var (source, start, count) = had.Entries(from.Value, from.At);
            var (held, heldAt, heldCount) = wanted.Entries(to.Value, to.At);
            int length = wanted is ArrayCodec ? wanted.Limit : count;
            var (target, at) = wanted.Flattens ? (held, heldAt) : (wanted.NewList(length), 0);
            for (int i = 0; i < length; i++, start += had.Stride, at += wanted.Stride)
            {
                if (i >= heldCount) wanted.Elem.Round(target, at + wanted.ElemAt);
                else Value.Copy(held, heldAt + i * wanted.Stride, target, at, wanted.Stride);
                if (i >= count) continue;
                if (wanted.Key != null)
                {
                    Copy(new Place(from.Field.Key!, had.Key!, source, start),
                        new Place(to.Field.Key!, wanted.Key, target, at), pass);
                }
                Copy(new Place(from.Field.Elem!, had.Elem, source, start + had.ElemAt),
                    new Place(to.Field.Elem!, wanted.Elem, target, at + wanted.ElemAt), pass);
            }
            if (wanted is SliceCodec { Key: not null } map) target = map.Sorted(target, length);
            if (!wanted.Flattens) to.Value.Objects[to.At] = wanted.Canonical(target);
        }

        /// <summary>A field, and where it lies in a value.</summary>
        private readonly struct Place
        {
            public readonly Field Field;
            public readonly FieldCodec Codec;
            public readonly Value Value;
            public readonly int At;

            public Place(Field field, FieldCodec codec, Value value, int at) =>
                (Field, Codec, Value, At) = (field, codec, value, at);
        }
    }
}
